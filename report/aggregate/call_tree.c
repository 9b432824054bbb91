/*
 * The stacks that lead to a sample are laid out in depth-first order, where each is followed by all
 * that it leads to. A total is then a difference of running sums, and a group recurs if its last
 * range has not ended yet. Unlike a walk through a tree, no step waits for the one before.
 */
#include "report/aggregate/call_tree.h"

/* One stack in that order. Position 0 stands above the roots, and one more ends the list. */
struct position {
    uint32_t frame;
    uint32_t end;            /* the position after all that it leads to */
    uint32_t buckets_before; /* those of all earlier positions */
};

struct order {
    const struct selection *selection;
    uint32_t count;
    struct position *positions;
    /* Sums of the buckets before each. Only waits have the second. */
    struct amount *sums;
    uint64_t (*state_sums)[STATE_UNKNOWN + 1];
};

struct call_tree {
    struct groups *groups;
    struct order sides[SIDE_BASE + 1];
    size_t side_count;
};

/* A frame of some stacks: of all that start at a position or, inverted, of one bucket's. */
struct call_place {
    uint32_t group, frame;
    uint32_t at; /* a position; inverted, a stack */
    uint32_t bucket;
    enum side side;
};

/* Returns the position of each stack. */
static uint32_t *place_stacks(struct order *order)
{
    const struct profile *profile = &order->selection->profile;
    const struct profile_stack *stacks = profile->stacks.items;
    /* At first, how many positions a stack needs; once it is placed, its own. */
    uint32_t *slots = memory_zeroed(profile->stacks.count, sizeof *slots);

    array_each (bucket, &order->selection->buckets)
        slots[bucket->stack] = 1;
    slots[0] = 1;
    for (size_t stack = profile->stacks.count; --stack > 0;)
        if (slots[stack])
            slots[stacks[stack].caller] = MAX(slots[stacks[stack].caller], 1) + slots[stack];
    order->count = slots[0];
    order->positions = memory_zeroed(order->count + 1, sizeof *order->positions);
    order->positions[0].end = 1;
    slots[0] = 0;
    /* A caller's end moves on with each callee that is placed. */
    for (size_t stack = 1; stack < profile->stacks.count; stack++) {
        if (!slots[stack])
            continue;

        uint32_t *callers_end = &order->positions[slots[stacks[stack].caller]].end,
                 start = *callers_end;

        *callers_end += slots[stack];
        slots[stack] = start;
        order->positions[start] = (struct position){stacks[stack].frame, start + 1};
    }
    return slots;
}

static void order_init(struct order *order, const struct selection *selection)
{
    size_t count = selection->buckets.count;

    order->selection = selection;
    order->sums = memory_zeroed(count + 1, sizeof *order->sums);
    if (selection->event->off_cpu)
        order->state_sums = memory_zeroed(count + 1, sizeof *order->state_sums);

    uint32_t *position_of_stack = place_stacks(order);
    struct position *positions = order->positions;

    array_each (bucket, &selection->buckets)
        positions[position_of_stack[bucket->stack]].buckets_before++;
    for (size_t i = 1; i <= order->count; i++)
        positions[i].buckets_before += positions[i - 1].buckets_before;
    array_each (bucket, &selection->buckets) {
        uint32_t slot = positions[position_of_stack[bucket->stack]].buckets_before--;

        order->sums[slot] = bucket->amount;
        if (order->state_sums)
            order->state_sums[slot][bucket->state] = bucket->amount.weight;
    }
    for (size_t i = 1; i <= count; i++) {
        amount_add(&order->sums[i], order->sums[i - 1]);
        for (size_t state = 0; order->state_sums && state <= STATE_UNKNOWN; state++)
            order->state_sums[i][state] += order->state_sums[i - 1][state];
    }
    free(position_of_stack);
}

struct call_tree *call_tree_new(struct groups *groups)
{
    struct call_tree *tree = NEW(struct call_tree);

    tree->groups = groups;
    tree->side_count = groups->grouping.sides[SIDE_BASE] ? 2 : 1;
    for (size_t side = 0; side < tree->side_count; side++)
        order_init(&tree->sides[side], groups->grouping.sides[side]);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    for (size_t side = 0; side < tree->side_count; side++) {
        free(tree->sides[side].positions);
        free(tree->sides[side].sums);
        free(tree->sides[side].state_sums);
    }
    free(tree);
}

size_t call_tree_size(const struct call_tree *tree)
{
    return MAX(tree->sides[SIDE_CURRENT].count, tree->sides[SIDE_BASE].count);
}

static void add_positions(struct measure *sum, const struct call_tree *tree, enum side side,
                          uint32_t start, uint32_t end)
{
    const struct order *order = &tree->sides[side];
    uint32_t from = order->positions[start].buckets_before,
             to = order->positions[end].buckets_before;
    struct amount first = order->sums[from], last = order->sums[to];

    amount_add(side == SIDE_BASE ? &sum->base : &sum->amount,
               (struct amount){last.samples - first.samples, last.weight - first.weight,
                               last.squares - first.squares});
    for (size_t state = 0; side == SIDE_CURRENT && order->state_sums && state <= STATE_UNKNOWN;
         state++)
        sum->state_ns[state] += order->state_sums[to][state] - order->state_sums[from][state];
}

/* The frame that `frame` was inlined into, if that is a node of its own; or 0. */
static uint32_t outer_frame(const struct call_tree *tree, enum side side, uint32_t frame)
{
    return tree->groups->grouping.inlines
               ? tree->sides[side].selection->profile.frames.items[frame].inlined_into
               : 0;
}

/* Whether this is the outermost occurrence, on its path, of what `key` numbers. */
static bool is_first_on_path(u32_array *counted_until, uint32_t key, uint32_t start, uint32_t end)
{
    array_extend(counted_until, key + 1);
    if (start < counted_until->items[key])
        return false;
    counted_until->items[key] = end;
    return true;
}

struct measure *call_tree_totals(struct call_tree *tree)
{
    ARRAY(struct measure) totals = {0};

    for (enum side side = SIDE_CURRENT; side < tree->side_count; side++) {
        u32_array counted_until = {0};

        for (uint32_t start = 1; start < tree->sides[side].count; start++) {
            struct position position = tree->sides[side].positions[start];

            for (uint32_t frame = position.frame; frame; frame = outer_frame(tree, side, frame)) {
                uint32_t group = groups_of_frame(tree->groups, side, frame);

                array_extend(&totals, group + 1);
                if (is_first_on_path(&counted_until, group, start, position.end))
                    add_positions(&totals.items[group], tree, side, start, position.end);
            }
        }
        array_free(&counted_until);
    }
    array_extend(&totals, groups_end(tree->groups));
    return totals.items;
}

static uint32_t call_number(struct calls *calls, struct id_map *numbers, uint32_t caller,
                            uint32_t callee)
{
    uint32_t number = id_map_get(numbers, caller, callee);

    if (number)
        return number;
    number = (uint32_t)calls->list.count;
    array_extend(&calls->first[END_CALLER], callee + 1);
    array_extend(&calls->first[END_CALLEE], caller + 1);
    array_push(&calls->list, (struct call){{caller, callee},
                                           {calls->first[END_CALLER].items[callee],
                                            calls->first[END_CALLEE].items[caller]}});
    calls->first[END_CALLER].items[callee] = calls->first[END_CALLEE].items[caller] = number;
    id_map_set(numbers, caller, callee, number);
    return number;
}

static void find_calls_of_side(struct call_tree *tree, enum side side, struct calls *calls,
                               struct id_map *numbers)
{
    const struct position *positions = tree->sides[side].positions;
    u32_array counted_until = {0}, path = {0};

    for (uint32_t start = 1; start < tree->sides[side].count; start++) {
        while (path.count && positions[*array_last(&path)].end <= start)
            path.count--;

        uint32_t calling_frame = path.count ? positions[*array_last(&path)].frame : 0;

        array_push(&path, start);
        for (uint32_t frame = positions[start].frame; frame;
             frame = outer_frame(tree, side, frame)) {
            uint32_t caller = outer_frame(tree, side, frame) ?: calling_frame;
            uint32_t number = call_number(calls, numbers,
                                          caller ? groups_of_frame(tree->groups, side, caller) : 0,
                                          groups_of_frame(tree->groups, side, frame));

            if (is_first_on_path(&counted_until, number, start, positions[start].end))
                add_positions(&calls->list.items[number].total, tree, side, start,
                              positions[start].end);
        }
    }
    array_free(&counted_until);
    array_free(&path);
}

void call_tree_find_calls(struct call_tree *tree, struct calls *calls)
{
    struct id_map numbers = {0};

    *calls = (struct calls){0};
    array_extend(&calls->list, 1);
    for (enum side side = SIDE_CURRENT; side < tree->side_count; side++)
        find_calls_of_side(tree, side, calls, &numbers);
    for (enum call_end end = END_CALLER; end <= END_CALLEE; end++)
        array_extend(&calls->first[end], groups_end(tree->groups));
    id_map_free(&numbers);
}

void calls_free(struct calls *calls)
{
    array_free(&calls->list);
    for (enum call_end end = END_CALLER; end <= END_CALLEE; end++)
        array_free(&calls->first[end]);
}

static void add_place(struct call_tree *tree, struct call_level *level, struct call_place place)
{
    place.group = groups_of_frame(tree->groups, place.side, place.frame);
    array_push(&level->places, place);
}

/* Of the frames of a position, the one that was inlined into `outer`; for 0, the outermost. */
static uint32_t inner_frame(const struct call_tree *tree, enum side side, uint32_t at,
                            uint32_t outer)
{
    uint32_t frame = tree->sides[side].positions[at].frame;

    while (outer_frame(tree, side, frame) != outer)
        frame = outer_frame(tree, side, frame);
    return frame;
}

static void step_down(struct call_tree *tree, struct call_place from, struct call_level *level)
{
    const struct position *positions = tree->sides[from.side].positions;

    if (from.frame != positions[from.at].frame) {
        from.frame = inner_frame(tree, from.side, from.at, from.frame);
        add_place(tree, level, from);
        return;
    }
    for (uint32_t at = from.at + 1; at < positions[from.at].end; at = positions[at].end)
        add_place(tree, level,
                  (struct call_place){
                      .frame = inner_frame(tree, from.side, at, 0), .at = at, .side = from.side});
}

static void step_up(struct call_tree *tree, struct call_place from, struct call_level *level)
{
    const struct profile_stack *stacks = tree->sides[from.side].selection->profile.stacks.items;

    from.frame = outer_frame(tree, from.side, from.frame);
    if (!from.frame) {
        from.at = stacks[from.at].caller;
        from.frame = stacks[from.at].frame;
    }
    if (from.at)
        add_place(tree, level, from);
}

static void add_roots(struct call_tree *tree, bool inverted, enum side side,
                      struct call_level *level)
{
    const struct selection *selection = tree->sides[side].selection;

    if (!inverted)
        step_down(tree, (struct call_place){.side = side}, level);
    for (uint32_t i = 0; inverted && i < selection->buckets.count; i++) {
        uint32_t stack = selection->buckets.items[i].stack;

        add_place(
            tree, level,
            (struct call_place){0, selection->profile.stacks.items[stack].frame, stack, i, side});
    }
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(((const struct call_place *)left)->group,
                   ((const struct call_place *)right)->group);
}

static void measure_place(const struct call_tree *tree, bool inverted,
                          const struct call_place *place, struct call_node *node)
{
    const struct order *order = &tree->sides[place->side];

    if (inverted) {
        measure_add_bucket(&node->total, place->side,
                           &order->selection->buckets.items[place->bucket]);
        return;
    }
    add_positions(&node->total, tree, place->side, place->at, order->positions[place->at].end);
    if (place->frame == order->positions[place->at].frame)
        add_positions(&node->own, tree, place->side, place->at, place->at + 1);
}

void call_tree_open(struct call_tree *tree, bool inverted, const struct call_level *above,
                    const struct call_node *node, struct call_level *level)
{
    for (enum side side = SIDE_CURRENT; !node && side < tree->side_count; side++)
        add_roots(tree, inverted, side, level);
    for (size_t i = node ? node->first : 0; node && i < node->end; i++)
        (inverted ? step_up : step_down)(tree, above->places.items[i], level);
    array_sort(&level->places, compare_places);
    for (size_t i = 0; i < level->places.count; i++) {
        const struct call_place *place = &level->places.items[i];

        if (!i || place->group != place[-1].group)
            array_push(&level->nodes, (struct call_node){place->group, .first = i});
        array_last(&level->nodes)->end = i + 1;
        measure_place(tree, inverted, place, array_last(&level->nodes));
    }
    if (inverted && !node)
        array_each (root, &level->nodes)
            root->own = root->total;
}

void call_level_free(struct call_level *level)
{
    array_free(&level->nodes);
    array_free(&level->places);
}
