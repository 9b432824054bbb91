/* Growing arrays of any type. A zeroed array is empty. Growth moves the items. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "format/support/memory.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): some arguments are types or names to declare. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(needed, *capacity + *capacity / 2 + 4);
    return memory_resize(items, *capacity, item_size);
}

/* Makes room for `needed` items in all. */
#define array_reserve(array, needed)                                                               \
    ((array)->items = array_grow((array)->items, &(array)->capacity, needed,                       \
                                 sizeof(__typeof__(*(array)->items))))

/* Appends a value, which may be a compound literal, and may refer to the array. */
#define array_push(array, ...)                                                                     \
    ({                                                                                             \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__);                                       \
        array_reserve(array, (array)->count + 1);                                                  \
        (void)((array)->items[(array)->count++] = pushed_);                                        \
    })

/* Appends a zeroed item, and gives its address. */
#define array_add(array)                                                                           \
    (array_reserve(array, (array)->count + 1),                                                     \
     (__typeof__((array)->items))memset(&(array)->items[(array)->count++], 0,                      \
                                        sizeof(__typeof__(*(array)->items))))

/* Zeroed items are added until there are at least `needed`. */
#define array_extend(array, needed)                                                                \
    ({                                                                                             \
        size_t extent_ = (needed);                                                                 \
        array_reserve(array, extent_);                                                             \
        while ((array)->count < extent_)                                                           \
            (void)array_add(array);                                                                \
    })

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_each(item, array)                                                                    \
    for (__typeof__(&*(array)->items) item = (array)->items;                                       \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define array_sort(array, compare)                                                                 \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/*
 * Binary search: the first index below `count` for which `is_past`, an expression in `index`, is
 * true; `count` if there is none. `is_past` must be false up to some index and true from there.
 */
#define first_index_where(index, count, is_past)                                                   \
    ({                                                                                             \
        size_t low_ = 0, high_ = (count);                                                          \
        while (low_ < high_) {                                                                     \
            size_t index = low_ + (high_ - low_) / 2;                                              \
            if (is_past)                                                                           \
                high_ = (index);                                                                   \
            else                                                                                   \
                low_ = (index) + 1;                                                                \
        }                                                                                          \
        low_;                                                                                      \
    })

/* NOLINTEND(bugprone-macro-parentheses) */

typedef ARRAY(uint32_t) u32_array;
typedef ARRAY(uint64_t) u64_array;
typedef ARRAY(char *) string_array;

/* Frees the strings too. */
static inline void string_array_free(string_array *strings)
{
    array_each (string, strings)
        free(*string);
    array_free(strings);
}
