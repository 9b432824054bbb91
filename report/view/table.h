/* What a view makes and a writer prints: typed columns, and rows of cells. */
#pragma once

#include "format/support/hash.h"
#include "report/aggregate/cell.h"

enum table_shape {
    TABLE_FLAT,
    TABLE_TREE,    /* rows have a depth, and follow their parent */
    TABLE_GRAPH,   /* each function is followed by its callers and callees */
    TABLE_LISTING, /* cells without a value are blank, and rows may have titles */
    TABLE_FACTS,   /* names and values, without headings */
};

enum row_role { ROW_MAIN, ROW_CALLER, ROW_CALLEE };
enum row_tone { TONE_PLAIN, TONE_FAINT, TONE_BAD, TONE_GOOD };

struct row {
    uint32_t depth;
    enum row_role role;
    enum row_tone tone;
    const char *title; /* in text, a line above it */
};

/* A zeroed table is empty and flat. */
struct table {
    enum table_shape shape;
    ARRAY(struct column) columns;
    ARRAY(struct row) rows;
    ARRAY(struct cell) cells;
    string_array warnings; /* the view's own, shown with those about health */
    char *footer;          /* what was left out */
    struct interner strings;
};

/* After the last column. Gives the row's cells, which are unset and last until the next call. */
struct cell *table_add_row(struct table *table, struct row row);

static inline const struct cell *table_row_cells(const struct table *table, size_t row)
{
    return &table->cells.items[row * table->columns.count];
}

/* Text that lasts as long as the table. */
const char *table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* A CELL_LIST of what list_put() has put into `items`, which it frees. */
struct cell table_list_cell(struct table *table, struct buffer *items);

void table_free(struct table *table);
