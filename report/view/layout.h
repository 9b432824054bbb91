/* What the tables of groups share: their columns of figures, their order, and where they end. */
#pragma once

#include "report/aggregate/call_tree.h"
#include "report/aggregate/groups.h"
#include "report/view/view.h"

/* A row to be. */
struct entry {
    uint32_t group;
    const struct measure *own; /* NULL if it has no meaning, as for a caller */
    const struct measure *total;
    uint32_t reference;   /* for the view's own use */
    struct change change; /* set by layout_sort(), in a diff */
};

typedef ARRAY(struct entry) entry_array;

/* The callers or callees of a group, in no order. */
entry_array layout_neighbours(const struct calls *calls, uint32_t group, enum call_end end);

/* What rows are ordered, cut and compared by, and how text shows it. */
enum emphasis {
    OWN_ONLY,
    OWN_THEN_TOTAL, /* by the total */
    TOTAL_THEN_OWN,
    TOTAL_ONLY,
};

struct layout {
    const struct report *report;
    struct table *table;
    struct groups groups;
    enum emphasis emphasis;
    bool own_first; /* rows are ordered by their own share, whatever the emphasis */
    double threshold_percent;
    struct diff diff; /* the report's, with the standard for this table's number of rows */
    u32_array figures;
    struct amount accumulated;
};

void layout_init(struct layout *layout, const struct report *report, struct table *table,
                 enum emphasis emphasis);
void layout_free(struct layout *layout);

const struct measure *layout_emphasised(const struct layout *layout, const struct entry *entry);

/* The image and the symbol, and whatever else of a function the options ask for. */
void layout_add_function_fields(struct layout *layout);

/* Once the groups have their fields. `row_count` is at most how many rows there will be. */
void layout_add_columns(struct layout *layout, size_t row_count);

/* Orders `entries`, the heaviest first, and drops those below the threshold. */
void layout_sort(const struct layout *layout, entry_array *entries);
/* Orders sorted `entries` as --sort and --reverse-sort ask. */
void layout_reorder(const struct layout *layout, entry_array *entries);

/* Gives the cells that follow those of the figures and groups, for a view that has more columns. */
struct cell *layout_add_row(struct layout *layout, const struct entry *entry, struct row row);

/* How many of `count` rows --top, or else the terminal's height, has room for. */
size_t layout_row_limit(const struct layout *layout, size_t count);

/* Keeps that many of the sorted `entries`, and says below the table what is left out. */
void layout_cut_rows(struct layout *layout, entry_array *entries);

/*
 * Trees and graphs are too long for a screen. Unless --threshold was given, sets one for a
 * terminal, and says so below the table.
 */
void layout_prune_for_terminal(struct layout *layout);
