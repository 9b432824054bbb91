/* What a view makes and a format prints: typed columns, and rows of cells. */
#pragma once

#include "format/support/hash.h"

enum cell_type {
    CELL_NUMBER,
    CELL_DURATION, /* `number` is nanoseconds */
    CELL_ADDRESS,
    CELL_FLAG,
    CELL_PERCENT, /* `real` */
    CELL_GROWTH,  /* `real`, a signed percentage; it may be infinite */
    CELL_POINTS,  /* `real`, a signed difference of percentages */
    /* The rest have `text`, and differ in how they are shortened to fit a terminal. */
    CELL_WORD,   /* never */
    CELL_NAME,   /* in the middle */
    CELL_PATH,   /* at the start. A `number` is a line of that file */
    CELL_SYMBOL, /* by leaving out template arguments, parameters and scopes */
    CELL_LINE,   /* at the end */
    CELL_PROSE,  /* by wrapping */
};

struct column {
    const char *key;     /* in JSON and CSV; NULL leaves it out of them */
    const char *heading; /* in text; NULL leaves it out of that */
    enum cell_type type;
};

/* A zeroed cell has no value. Text is any bytes. */
struct cell {
    bool set;
    const char *text;
    union {
        uint64_t number;
        double real;
    };
};

static inline struct cell number_cell(uint64_t number)
{
    return (struct cell){.set = true, .number = number};
}

static inline struct cell real_cell(double real)
{
    return (struct cell){.set = true, .real = real};
}

/* "" gives no value. */
static inline struct cell text_cell(const char *text)
{
    return (struct cell){.set = *text, .text = *text ? text : NULL};
}

static inline bool holds_text(enum cell_type type)
{
    return type >= CELL_WORD;
}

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

void table_free(struct table *table);
