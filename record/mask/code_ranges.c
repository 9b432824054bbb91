#include "record/mask/code_ranges.h"

void code_ranges_add(struct code_ranges *ranges, struct code_range range)
{
    array_reserve(&ranges->sorted, ranges->sorted.count + 1);

    struct code_range *items = ranges->sorted.items;
    size_t count = ranges->sorted.count;
    size_t first = first_index_where(i, count, items[i].end >= range.start), past = first;

    for (; past < count && items[past].start <= range.end; past++) {
        range.start = MIN(range.start, items[past].start);
        range.end = MAX(range.end, items[past].end);
        range.mapped_ns = MAX(range.mapped_ns, items[past].mapped_ns);
    }
    /* A JIT compiler makes the same pages executable over and over. */
    ranges->zones_are_stale |=
        past == first || items[first].start != range.start || items[first].end != range.end;
    if (past != first + 1)
        memmove(items + first + 1, items + past, (count - past) * sizeof *items);
    items[first] = range;
    ranges->sorted.count = count + 1 - (past - first);
}

void code_ranges_add_handed(struct code_ranges *ranges, struct code_range range)
{
    struct code_range *small = &ranges->small_handles;

    if (range.start > UINT32_MAX)
        code_ranges_add(ranges, range);
    else if (!small->end)
        *small = range;
    else
        *small = (struct code_range){MIN(small->start, range.start), MAX(small->end, range.end),
                                     MAX(small->mapped_ns, range.mapped_ns)};
}

void code_ranges_add_all(struct code_ranges *ranges, const struct code_ranges *from,
                         uint64_t since_ns)
{
    array_each (range, &from->sorted)
        if (range->mapped_ns >= since_ns)
            code_ranges_add(ranges, *range);
    if (from->small_handles.end && from->small_handles.mapped_ns >= since_ns)
        code_ranges_add_handed(ranges, from->small_handles);
}

/* The index of the range that follows the widest gap within any zone, or 0 if there is no gap. */
static size_t find_widest_gap(const struct code_ranges *ranges, size_t *zone)
{
    const struct code_range *items = ranges->sorted.items;
    uint64_t widest = 0;
    size_t found = 0;

    for (size_t z = 0; z < ZONE_COUNT; z++) {
        for (size_t i = 1; i < ranges->sorted.count; i++) {
            uint64_t offset = items[i].start - ranges->zones[z].start;

            if (offset && offset < ranges->zones[z].size &&
                items[i].start - items[i - 1].end > widest) {
                widest = items[i].start - items[i - 1].end;
                found = i;
                *zone = z;
            }
        }
    }
    return found;
}

static struct zone zone_between(uint64_t first, uint64_t last)
{
    return (struct zone){first, last - first + 1};
}

void code_ranges_update_zones(struct code_ranges *ranges)
{
    const struct code_range *items = ranges->sorted.items;
    struct zone *zones = ranges->zones;

    if (!ranges->zones_are_stale)
        return;
    ranges->zones_are_stale = false;
    memset(ranges->zones, 0, sizeof ranges->zones);
    zones[0] = zone_between(items[0].start, array_last(&ranges->sorted)->end);
    for (size_t used = 1, split, i; used < ZONE_COUNT && (i = find_widest_gap(ranges, &split));) {
        zones[used++] = zone_between(items[i].start, zones[split].start + zones[split].size - 1);
        zones[split] = zone_between(zones[split].start, items[i - 1].end);
    }
}

void code_ranges_free(struct code_ranges *ranges)
{
    array_free(&ranges->sorted);
    *ranges = (struct code_ranges){0};
}
