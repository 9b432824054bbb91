/* Showing a page in the user's browser: --open. */
#pragma once

#include "format/support/console.h"

/* Creates a private, empty file for a page that was given no name. The caller frees its path. */
char *browser_new_page_file(struct error *err);

/* Runs the first command of $BROWSER that works, or else xdg-open. */
bool browser_open(const char *path, const struct console *console, struct error *err);
