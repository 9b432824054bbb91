/* Sorting by a number, for arrays so large that qsort() would take much of a tool's time. */
#pragma once

#include <limits.h>

#include "format/support/array.h"

static inline uint64_t sort_key_at(const char *item, size_t key_offset)
{
    uint64_t key;

    memcpy(&key, item + key_offset, sizeof key);
    return key;
}

/* Inlined, so that the size of an item is a constant. */
static inline __attribute__((always_inline)) void radix_sort(void *items, size_t count, size_t size,
                                                             size_t key_offset)
{
    char *from = items, *spare = memory_resize(NULL, count, size), *to = spare;
    uint64_t differing_bits = 0;

    for (size_t i = 1; i < count; i++)
        differing_bits |= sort_key_at(from + i * size, key_offset) ^ sort_key_at(from, key_offset);
    for (unsigned shift = 0; shift < 64; shift += CHAR_BIT) {
        if (!(uint8_t)(differing_bits >> shift))
            continue;

        size_t next[UCHAR_MAX + 2] = {0};
        char *sorted = to;

        for (const char *item = from; item < from + count * size; item += size)
            next[(uint8_t)(sort_key_at(item, key_offset) >> shift) + 1]++;
        for (size_t digit = 1; digit <= UCHAR_MAX; digit++)
            next[digit] += next[digit - 1];
        for (const char *item = from; item < from + count * size; item += size)
            memcpy(sorted + next[(uint8_t)(sort_key_at(item, key_offset) >> shift)]++ * size, item,
                   size);
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * size);
    free(spare);
}

/* Sorts by a 64-bit unsigned `field`, and keeps the order of items that have the same. */
#define array_sort_by(array, field)                                                                \
    radix_sort((array)->items, (array)->count, sizeof *(array)->items,                             \
               offsetof(__typeof__(*(array)->items), field))
