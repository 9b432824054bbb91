/* How the page was made, so that it can say so, and give the command for any selection in it. */
#pragma once

#include <jansson.h>

#include "report/view/view.h"

/* An `Origin` of model/data.js. */
json_t *page_origin(const struct report *report) NEVER_NULL;

/* Whether the user asked for source text in the page. */
bool page_asks_for_source(const struct report *report);

/* Whether the page gets an interpreter's own frames, and may fold them away by itself. */
bool page_folds_interpreter(const struct report *report);
