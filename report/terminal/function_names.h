/* From a function's label in a row to the words that name it on a command line. */
#pragma once

#include "report/view/view.h"

/* The caller frees the results. `image` may be NULL. */

/* A pattern for --focus. */
char *pattern_for_label(const struct report *report, const char *symbol, const char *image);
/* A name for --annotate. A diff's labels, or those of --demangle, may be no function's name. */
char *name_for_label(const struct report *report, const char *symbol, const char *image);
