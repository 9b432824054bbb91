/* --html: one file that holds the page's code and the selection's samples. See doc/page.md. */
#pragma once

#include "report/writer/writer.h"

extern const struct writer page_writer;
