/*
 * A sample takes the whole requested size of its stack copy in the ring. What the kernel did not
 * fill holds stale records, and never leaves the ring. `stack` is that of a struct kernel_sample.
 */
#pragma once

#include "format/kernel_record.h"

/* The bytes that the copy takes in its record, filled or not. */
static inline uint64_t stack_copy_room(struct bytes stack)
{
    return word_at((struct bytes){stack.data - sizeof(uint64_t)}, 0);
}

/* Whole words, and one at least: a size of 0 would say that no count of filled bytes follows. */
static inline uint64_t stack_copy_kept_bytes(struct bytes stack)
{
    return MAX((stack.size + 7) / 8 * 8, 8);
}

/* Of the whole record without the unfilled bytes. `stack.data` is NULL if it has no copy. */
static inline size_t record_copy_size(const struct kernel_record *record, struct bytes stack)
{
    size_t size = sizeof(struct perf_event_header) + record->body.size;

    return stack.data ? size - stack_copy_room(stack) + stack_copy_kept_bytes(stack) : size;
}
