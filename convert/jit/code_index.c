#include "convert/jit/code_index.h"

void code_index_add(struct code_index *index, struct jit_source *source)
{
    array_each (placement, &source->placements)
        array_push(&index->placements, placement);
}

struct ranked {
    struct jit_placement *placement;
    size_t rank;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    int order = COMPARE(a->placement->by_ns, b->placement->by_ns);

    return order ? order : COMPARE(a->rank, b->rank);
}

static void sort_by_time(struct code_index *index)
{
    ARRAY(struct ranked) ranked = {0};

    array_each (placement, &index->placements)
        array_push(&ranked, (struct ranked){*placement, ranked.count});
    array_sort(&ranked, compare_ranked);
    for (size_t i = 0; i < ranked.count; i++)
        index->placements.items[i] = ranked.items[i].placement;
    array_free(&ranked);

    /* If a placement may have come by some time, then so may all that came before it. */
    for (size_t i = index->placements.count; i > 1; i--) {
        struct jit_placement *earlier = index->placements.items[i - 2];

        earlier->after_ns = MIN(earlier->after_ns, index->placements.items[i - 1]->after_ns);
    }
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void collect_bounds(struct code_index *index)
{
    u64_array *bounds = &index->bounds;
    size_t distinct = 0;

    array_each (placement, &index->placements) {
        array_push(bounds, (*placement)->code.start);
        array_push(bounds, (*placement)->code.start + (*placement)->code.size);
    }
    array_sort(bounds, compare_addresses);
    array_each (bound, bounds)
        if (!distinct || *bound != bounds->items[distinct - 1])
            bounds->items[distinct++] = *bound;
    bounds->count = distinct;
}

/* The leaf that holds `address`, or 0 if it lies below all. */
static size_t leaf_of(const struct code_index *index, uint64_t address)
{
    size_t after = first_index_where(i, index->bounds.count, index->bounds.items[i] > address);

    return after ? index->bounds.count + after - 1 : 0;
}

static void list_in_node(struct code_index *index, size_t node, uint32_t number)
{
    if (index->listed)
        index->listed[--index->node_starts[node]] = number;
    else
        index->node_starts[node]++;
}

/* Counts each node's placements; or, once there is room, lists them from the back. */
static void list_placements(struct code_index *index)
{
    for (size_t number = index->placements.count; number--;) {
        const struct jit_code *code = &index->placements.items[number]->code;
        size_t low = leaf_of(index, code->start), high = leaf_of(index, code->start + code->size);

        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                list_in_node(index, low++, (uint32_t)number);
            if (high % 2)
                list_in_node(index, --high, (uint32_t)number);
        }
    }
}

static void link_other_functions(struct code_index *index, size_t node)
{
    struct jit_placement *const *placements = index->placements.items;
    uint32_t other = (uint32_t)index->placements.count;

    for (size_t at = index->node_starts[node + 1]; at-- > index->node_starts[node];) {
        index->next_other[at] = other;
        if (at > index->node_starts[node] &&
            !jit_same_function(placements[index->listed[at - 1]], placements[index->listed[at]]))
            other = index->listed[at];
    }
}

/* Hands each node's first placement down the tree, to meet the others that overlap it. */
static bool finds_two_functions_at_an_address(const struct code_index *index, size_t node_count)
{
    struct jit_placement *const *placements = index->placements.items;
    uint32_t *covering = memory_zeroed(node_count + 1, sizeof *covering); /* numbers from 1 */
    bool found = false;

    for (size_t node = 1; node < node_count && !found; node++) {
        size_t first = index->node_starts[node];
        uint32_t above = covering[node] = covering[node / 2];

        if (first == index->node_starts[node + 1])
            continue;
        covering[node] = index->listed[first] + 1;
        found =
            index->next_other[first] < index->placements.count ||
            (above && !jit_same_function(placements[above - 1], placements[index->listed[first]]));
    }
    free(covering);
    return found;
}

void code_index_finish(struct code_index *index)
{
    sort_by_time(index);
    collect_bounds(index);

    size_t node_count = 2 * index->bounds.count;

    index->node_starts = memory_zeroed(node_count + 1, sizeof *index->node_starts);
    list_placements(index);
    for (size_t node = 1; node <= node_count; node++)
        if (__builtin_add_overflow(index->node_starts[node], index->node_starts[node - 1],
                                   &index->node_starts[node]))
            out_of_memory();
    index->listed = memory_zeroed(index->node_starts[node_count], sizeof *index->listed);
    index->next_other = memory_zeroed(index->node_starts[node_count], sizeof *index->next_other);
    list_placements(index);
    for (size_t node = 1; node < node_count; node++)
        link_other_functions(index, node);
    index->reuses_addresses = finds_two_functions_at_an_address(index, node_count);
}

void code_index_free(struct code_index *index)
{
    array_free(&index->placements);
    array_free(&index->bounds);
    free(index->node_starts);
    free(index->listed);
    free(index->next_other);
}

struct code_neighbours code_index_find(const struct code_index *index, uint64_t time_ns,
                                       uint64_t address, struct jit_period *holds)
{
    struct jit_placement *const *placements = index->placements.items;
    size_t count = index->placements.count, next = count, rival = count;
    size_t past = 0;                     /* one more than a placement's number */
    size_t future[64], future_count = 0; /* places in `listed`: each node's first after the time */

    for (size_t node = leaf_of(index, address); node; node /= 2) {
        const uint32_t *listed = index->listed + index->node_starts[node];
        size_t size = index->node_starts[node + 1] - index->node_starts[node];
        size_t after = first_index_where(i, size, placements[listed[i]]->by_ns > time_ns);

        if (after)
            past = MAX(past, (size_t)listed[after - 1] + 1);
        if (after < size) {
            next = MIN(next, listed[after]);
            future[future_count++] = index->node_starts[node] + after;
        }
    }

    const struct jit_placement *current = past ? placements[past - 1] : NULL;

    jit_period_narrow(holds, current ? current->by_ns : 0,
                      next < count ? placements[next]->by_ns : UINT64_MAX);
    /* A place that was seen to be unused is like one that never was used. */
    if (current && ((current->vacates && current->is_punctual) ||
                    jit_period_is_past(holds, time_ns, current->gone_ns)))
        current = NULL;
    for (size_t i = 0; i < future_count; i++) {
        uint32_t first = index->listed[future[i]];
        bool is_same = jit_same_function(placements[first], current ?: placements[next]);

        rival = MIN(rival, is_same ? index->next_other[future[i]] : first);
    }
    return (struct code_neighbours){current, next < count ? placements[next] : NULL,
                                    rival < count ? placements[rival] : NULL};
}
