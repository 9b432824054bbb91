/* A writer that takes the samples, and not a view's table: an export, or the page. */
#pragma once

#include <stdio.h>

#include "report/view/view.h"

struct writer {
    struct view view; /* its name, and what it reads; without `tabulate` */
    bool binary;      /* never written to a terminal */
    /* Errors of `out` are the caller's to find, and so is a closed pipe. */
    bool (*write)(const struct report *report, FILE *out, struct error *err);
};
