/* One value of a table, and the type that tells a writer how to show it. */
#pragma once

#include "format/support/buffer.h"

enum cell_type {
    CELL_NUMBER,
    CELL_SIGNED,   /* `number` is an int64_t */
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
    CELL_LIST,   /* likewise. `text` is the first of `number` strings in a row, or alone with 0 */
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

static inline size_t list_length(const struct cell *list)
{
    return MAX(list->number, 1);
}

static inline const char *list_next(const char *item)
{
    return item + strlen(item) + 1;
}

static inline void list_put(struct buffer *list, const char *item)
{
    buffer_put(list, item, strlen(item) + 1);
}

/* Appends bytes that tell the cell from every other. */
static inline void cell_put_key(struct buffer *key, struct cell cell)
{
    list_put(key, cell.text ?: "");
    buffer_put_u8(key, cell.set);
    buffer_put_varint(key, cell.number);
}

static inline bool holds_text(enum cell_type type)
{
    return type >= CELL_WORD;
}
