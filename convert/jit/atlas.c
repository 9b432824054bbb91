#include "convert/jit/atlas.h"

void atlas_add(struct atlas *atlas, const struct jit_source *source)
{
    array_each (placement, &source->placements)
        array_push(&atlas->placements, placement);
}

struct ranked {
    const struct jit_placement *placement;
    size_t rank;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    int order = COMPARE(a->placement->from_ns, b->placement->from_ns);

    return order ? order : COMPARE(a->rank, b->rank);
}

static void sort_by_time(struct atlas *atlas)
{
    ARRAY(struct ranked) ranked = {0};

    array_each (placement, &atlas->placements)
        array_push(&ranked, (struct ranked){*placement, ranked.count});
    array_sort(&ranked, compare_ranked);
    for (size_t i = 0; i < ranked.count; i++)
        atlas->placements.items[i] = ranked.items[i].placement;
    array_free(&ranked);
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void collect_bounds(struct atlas *atlas)
{
    u64_array *bounds = &atlas->bounds;
    size_t distinct = 0;

    array_each (placement, &atlas->placements) {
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
static size_t leaf_of(const struct atlas *atlas, uint64_t address)
{
    size_t after = first_index_where(i, atlas->bounds.count, atlas->bounds.items[i] > address);

    return after ? atlas->bounds.count + after - 1 : 0;
}

static void list_in_node(struct atlas *atlas, size_t node, uint32_t index)
{
    if (atlas->listed)
        atlas->listed[--atlas->node_starts[node]] = index;
    else
        atlas->node_starts[node]++;
}

/* Counts each node's placements; or, once there is room, lists them from the back. */
static void list_placements(struct atlas *atlas)
{
    for (size_t index = atlas->placements.count; index--;) {
        const struct jit_code *code = &atlas->placements.items[index]->code;
        size_t low = leaf_of(atlas, code->start), high = leaf_of(atlas, code->start + code->size);

        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                list_in_node(atlas, low++, (uint32_t)index);
            if (high % 2)
                list_in_node(atlas, --high, (uint32_t)index);
        }
    }
}

void atlas_finish(struct atlas *atlas)
{
    sort_by_time(atlas);
    collect_bounds(atlas);

    size_t node_count = 2 * atlas->bounds.count;

    atlas->node_starts = memory_zeroed(node_count + 1, sizeof *atlas->node_starts);
    list_placements(atlas);
    for (size_t node = 1; node <= node_count; node++)
        if (__builtin_add_overflow(atlas->node_starts[node], atlas->node_starts[node - 1],
                                   &atlas->node_starts[node]))
            out_of_memory();
    atlas->listed = memory_zeroed(atlas->node_starts[node_count], sizeof *atlas->listed);
    list_placements(atlas);
}

void atlas_free(struct atlas *atlas)
{
    array_free(&atlas->placements);
    array_free(&atlas->bounds);
    free(atlas->node_starts);
    free(atlas->listed);
}

struct atlas_answer atlas_find(const struct atlas *atlas, uint64_t time_ns, uint64_t address,
                               struct jit_period *holds)
{
    const struct jit_placement *const *placements = atlas->placements.items;
    size_t past = 0, next = atlas->placements.count; /* `past` is one more than an index */
    struct atlas_answer answer = {0};

    for (size_t node = leaf_of(atlas, address); node; node /= 2) {
        const uint32_t *listed = atlas->listed + atlas->node_starts[node];
        size_t count = atlas->node_starts[node + 1] - atlas->node_starts[node];
        size_t after = first_index_where(i, count, placements[listed[i]]->from_ns > time_ns);

        if (after)
            past = MAX(past, (size_t)listed[after - 1] + 1);
        if (after < count)
            next = MIN(next, listed[after]);
    }
    if (past)
        answer.current = placements[past - 1];
    if (next < atlas->placements.count)
        answer.next = placements[next];
    jit_period_narrow(holds, answer.current ? answer.current->from_ns : 0,
                      answer.next ? answer.next->from_ns : UINT64_MAX);
    return answer;
}
