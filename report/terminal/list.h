/* A table that scrolls, with a cursor. Its rows are printed only once they are needed. */
#pragma once

#include "report/terminal/search.h"

/* A position that can be found again in a later table. */
struct list_mark {
    bool is_set;
    uint64_t row_id;
    size_t row, lines_from_top;
};

/* A zeroed list is empty. It must not move once it is set. */
struct list {
    const struct table *table;
    const u64_array *row_ids; /* NULL: rows are known by their labels */
    struct terminal terminal;
    struct text_printer *printer;
    FILE *stream;
    struct buffer text; /* the headings, and then the lines */
    ARRAY(struct list_line) lines;
    u32_array row_lines; /* the line that stands for each row that has been printed */
    bool has_headings;
    size_t cursor, top; /* lines */
    size_t height;      /* the lines that had room, when it was last drawn */
};

/* The table and the ids must last until the next call. */
void list_set(struct list *list, const struct table *table, const u64_array *row_ids,
              struct terminal terminal);
void list_free(struct list *list);

/* SIZE_MAX if there are no rows. */
size_t list_row(struct list *list);
/* Scrolls only if it must, and then to the middle. */
void list_go_to_row(struct list *list, size_t row);

struct list_mark list_mark(struct list *list);
void list_go_to_mark(struct list *list, struct list_mark mark);

/* Returns whether it is a key that moves. */
bool list_press(struct list *list, int key);
/* Goes to the next match, round the end. A `step` of 0 also takes the cursor's row. */
bool list_find(struct list *list, const struct search *search, int step);

void list_draw(struct list *list, size_t y, size_t height, const struct search *search);

/* The cell of the column with this key; a blank one if there is no such column or row. */
struct cell table_cell(const struct table *table, size_t row, const char *key);
