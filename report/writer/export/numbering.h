/*
 * Dense numbers, from 0, for the rows of a table that an export uses. So a filtered export holds
 * no name of what was filtered out. A zeroed numbering is empty.
 */
#pragma once

#include "format/support/array.h"

struct numbering {
    u32_array rows;    /* indexed by number */
    u32_array numbers; /* indexed by row: its number plus 1, or 0 */
};

static inline bool numbering_has(const struct numbering *numbering, uint32_t row)
{
    return row < numbering->numbers.count && numbering->numbers.items[row];
}

/* Gives `row` the next number, unless it has one. */
static inline uint32_t numbering_of(struct numbering *numbering, uint32_t row)
{
    if (!numbering_has(numbering, row)) {
        array_extend(&numbering->numbers, (size_t)row + 1);
        array_push(&numbering->rows, row);
        numbering->numbers.items[row] = (uint32_t)numbering->rows.count;
    }
    return numbering->numbers.items[row] - 1;
}

static inline void numbering_free(struct numbering *numbering)
{
    array_free(&numbering->rows);
    array_free(&numbering->numbers);
}
