#include "convert/names/dwarf/range_map.h"

void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        array_push(&map->ranges, (struct address_range){start, end, value});
}

static int compare_bounds(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t bounds_up_to(const struct range_map *map, uint64_t address)
{
    return first_index_where(i, map->bounds.count, map->bounds.items[i] > address);
}

/* `next` leads over the pieces that have a value, and is shortened on the way. */
static size_t next_free_piece(size_t *next, size_t piece)
{
    while (next[piece] != piece)
        piece = next[piece] = next[next[piece]];
    return piece;
}

void range_map_finish(struct range_map *map)
{
    array_each (range, &map->ranges) {
        array_push(&map->bounds, range->start);
        array_push(&map->bounds, range->end);
    }
    array_sort(&map->bounds, compare_bounds);
    array_extend(&map->values, map->bounds.count);

    size_t *next = memory_zeroed(map->bounds.count + 1, sizeof *next);

    for (size_t i = 0; i <= map->bounds.count; i++)
        next[i] = i;
    array_each (range, &map->ranges) {
        size_t piece = bounds_up_to(map, range->start) - 1, end = bounds_up_to(map, range->end) - 1;

        while ((piece = next_free_piece(next, piece)) < end) {
            map->values.items[piece] = range->value;
            next[piece] = piece + 1;
        }
    }
    free(next);
    array_free(&map->ranges);
}

void range_map_free(struct range_map *map)
{
    array_free(&map->ranges);
    array_free(&map->bounds);
    array_free(&map->values);
}

uint32_t range_map_at(const struct range_map *map, uint64_t address)
{
    size_t count = bounds_up_to(map, address);

    return count ? map->values.items[count - 1] : 0;
}
