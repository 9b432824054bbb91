/* A view turns a selection into a table, which any format prints; or it writes a whole file. */
#pragma once

#include <stdio.h>

#include "report/diff/diff.h"
#include "report/health/health.h"

enum output_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };

struct path_rule {
    char *old_prefix, *new_prefix;
};

/* What the command line asks of any view. */
struct view_options {
    enum output_format format;
    bool no_header;
    bool inlines, inclusive, invert;
    double threshold_percent; /* rows below it are left out */
    uint64_t top;             /* 0: all rows */
};

/* All that a view may read. */
struct report {
    const struct view_options *options;
    const struct selection *selection;
    const struct health *health;
    /* These are NULL without --diff. The base's selection is `diff->before`. */
    const struct diff *diff;
    const struct health *base_health;
};

struct table;

/* It has either `tabulate` or `write`. */
struct view {
    const char *name;
    unsigned keys;   /* the tallies that it reads: a mask of enum tally_key */
    bool takes_diff; /* else --diff is wrong usage */
    bool binary;     /* never written to a terminal */
    bool (*tabulate)(const struct report *report, struct table *table, struct error *err);
    /* Errors of `out` are the caller's to find, and so is a closed pipe. */
    bool (*write)(const struct report *report, FILE *out, struct error *err);
};
