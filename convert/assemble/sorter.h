/* Sorts any number of records of one size in bounded memory, through a scratch file. */
#pragma once

#include "format/support/buffer.h"

struct sorter;

struct sorter *sorter_new(size_t record_bytes, int (*compare)(const void *, const void *),
                          size_t memory_bytes);
void sorter_free(struct sorter *sorter);

bool sorter_add(struct sorter *sorter, const void *record, struct error *err);
/* After the last addition: copies out the next record, or sets `*done`. */
bool sorter_next(struct sorter *sorter, void *record, bool *done, struct error *err);
