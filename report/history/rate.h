/* Weight for each unit of time: cores that were busy, threads that waited, or events a second. */
#pragma once

#include "report/view/view.h"

double rate_of(const struct selection *selection, double weight, double recorded_ns);
/* "cores", "threads" or "per_second". */
const char *rate_name(const struct selection *selection);

/* A rate takes two columns: one for text, with `heading`, and one for JSON and CSV. */
void rate_add_columns(struct table *table, const char *key, const char *heading);
/* Fills in both, and gives the cell after them. */
struct cell *rate_fill(struct table *table, struct cell *cells, double rate);
