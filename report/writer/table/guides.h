/*
 * What stands before a name in text to show its place: a tree's branches, a call graph's arrows.
 * In a pipe, a tree is indented by two spaces a level. On a terminal, an only child stands right
 * below its parent, so that long chains of calls take no width.
 */
#pragma once

#include "report/view/table.h"
#include "report/view/terminal.h"

struct guides {
    const struct table *table;
    const struct terminal *terminal;
    struct branch *branches; /* one for each row of a tree on a terminal */
    ARRAY(bool) open;        /* whether more siblings follow, at each level above the last row */
};

void guides_init(struct guides *guides, const struct table *table, const struct terminal *terminal);
void guides_free(struct guides *guides);

size_t guides_width(const struct guides *guides, size_t row);

/* For each row in turn: appends at most `max_width` columns, and gives how many. */
size_t guides_put(struct guides *guides, size_t row, size_t max_width, struct buffer *out);
