/* The rows of an annotation: a function's source, and its instructions. */
#pragma once

#include "report/view/annotate/source_file.h"
#include "report/view/annotate/spots.h"

struct listing {
    const struct report *report;
    const struct profile *profile;
    struct table *table;
    bool brief;                   /* long stretches without samples are left out */
    struct source_file **sources; /* for each file, once it has been looked for */
    struct id_map functions_by_address;
    const char *title; /* for the next row */

    /* What could not be shown, the heaviest first. */
    ARRAY(const char *) missing_files;
    u32_array without_lines, without_code; /* functions */
};

void listing_init(struct listing *listing, const struct report *report, struct table *table);
void listing_add_source(struct listing *listing, const struct annotated *annotated);
/* Both source and instructions. Text has each instruction under its line, where those are known. */
void listing_add_assembly(struct listing *listing, const struct annotated *annotated);
/* Adds the warnings to the table, and frees the rest. */
void listing_finish(struct listing *listing);

/* What the two kinds of listing share. */

enum listing_kind { LISTING_SOURCE, LISTING_INSTRUCTION };
enum { LISTING_CONTEXT = 3 }; /* rows beside one that has samples */

/* `text` is NULL for a line whose source is missing. */
void listing_add_row(struct listing *listing, const struct annotated *annotated,
                     const struct spot *spot, enum listing_kind kind, const char *text);
/* For the last row: the address that it jumps to within its function, or the function that it
 * calls. */
void listing_set_destination(struct listing *listing, uint64_t target, uint32_t callee);
/* NULL if its file is missing, or too short. */
const char *listing_source_line(struct listing *listing, const struct spot *spot);
/* Gives the next row a title with the function's shares, and the path of `file`. */
void listing_title_function(struct listing *listing, const struct annotated *annotated,
                            uint32_t file);
/* Marks rows that were left out. */
void listing_add_gap(struct listing *listing);
/* For a title: short enough for a terminal. */
const char *listing_function_name(struct listing *listing, uint32_t function);
