/* Stacks that a view cannot tell apart, so that the server may add them up as one. */
#pragma once

#include "report/store/scope.h"

enum { STACK_CLASS_BYTES = sizeof(uint64_t) + sizeof(uint32_t) };

/*
 * Writes a row of an id and a UInt32 for each of the stacks `ids` that the filter lets pass. The
 * number is the row of one stack that stands for all in its function, or in its image.
 */
void stack_classes_find(const struct scope *scope, const u64_array *ids, const struct id_map *rows,
                        struct buffer *classes);
