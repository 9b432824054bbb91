/* The columns of numbers that stand before a row's labels. */
#pragma once

#include "report/view/layout.h"

/* Sets the layout's figures, and adds their columns to its table. */
void figures_choose(struct layout *layout);

/* Fills one cell for each of them. */
void figures_fill(struct layout *layout, const struct entry *entry, struct cell *cells);
