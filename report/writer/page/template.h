#pragma once

/* The page's markup, style and script, terminated. embed.sh makes it when Ringtape is built. */
extern const unsigned char page_template[];
