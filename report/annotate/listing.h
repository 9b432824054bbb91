/* The rows of an annotation: a function's source, and its instructions. */
#pragma once

#include "report/annotate/source.h"
#include "report/annotate/spots.h"

struct listing {
    const struct report *report;
    struct table *table;
    bool brief;              /* long stretches without samples are left out */
    struct source **sources; /* for each file, once it has been looked for */
    struct id_map functions_by_address;
    const char *title; /* for the next row */

    /* What could not be shown, the heaviest first. */
    ARRAY(const char *) missing_files, without_lines, without_code;
};

void listing_init(struct listing *listing, const struct report *report, struct table *table);
void listing_add(struct listing *listing, const struct annotated *annotated);
/* Adds the warnings to the table, and frees the rest. */
void listing_finish(struct listing *listing);
