#include "convert/resolve/sample_stack.h"

#include "convert/names/kernel_chain.h"
#include "convert/resolve/interpreted.h"
#include "convert/resolve/skid.h"
#include "format/mask.h"

enum {
    CHAIN_CACHE_SLOTS = 1 << 17,
    MAX_KERNEL_FRAMES = PROFILE_MAX_STACK_DEPTH - UNWIND_MAX_FRAMES - INTERPRETED_MAX_WORDS - 2,
    /* Frame-pointer samples copy a word or two, for a leaf's return address. */
    MIN_UNWINDABLE_BYTES = 64,
};

struct cached_chain {
    uint64_t hash;
    struct built_stack stack;
};

struct stack_builder {
    struct sites sites;
    struct unwind_tables *tables;
    struct unwinder *unwinder;
    struct unwound user;
    struct frame_placer placer;
    u32_array locations; /* of the stack being built, root first */
    /* The last stack that was built, root first. The next mostly starts alike. */
    u32_array last_locations, last_nodes;
    struct cached_chain *chains;  /* NULL until the first chain */
    struct id_map kernel_callers; /* locations, by chain entry and the location of its callee */
};

struct stack_builder *stack_builder_new(const struct modules *modules, struct unwind_tables *tables,
                                        struct location_tree *tree)
{
    struct stack_builder *builder = NEW(struct stack_builder);

    sites_init(&builder->sites, modules, tree);
    builder->tables = tables;
    builder->unwinder = unwinder_new(tables);
    return builder;
}

void stack_builder_free(struct stack_builder *builder)
{
    if (!builder)
        return;
    sites_free(&builder->sites);
    unwinder_free(builder->unwinder);
    array_free(&builder->user.locations);
    array_free(&builder->user.stack_pointers);
    frame_placer_free(&builder->placer);
    array_free(&builder->locations);
    array_free(&builder->last_locations);
    array_free(&builder->last_nodes);
    free(builder->chains);
    id_map_free(&builder->kernel_callers);
    free(builder);
}

struct chain_parts {
    struct bytes kernel, user;
    size_t frames;
};

static struct chain_parts split_chain(struct bytes chain)
{
    struct chain_parts parts = {0};
    struct bytes ignored = {0}, *part = &ignored;

    for (size_t i = 0; i < chain.size / sizeof(uint64_t); i++) {
        uint64_t word = word_at(chain, i);

        if (word < (uint64_t)PERF_CONTEXT_MAX) {
            part->size += sizeof word;
            parts.frames++;
            continue;
        }
        part = &ignored;
        if (word == (uint64_t)PERF_CONTEXT_KERNEL && !parts.kernel.size)
            part = &parts.kernel;
        if (word == (uint64_t)PERF_CONTEXT_USER && !parts.user.size)
            part = &parts.user;
        part->data = chain.data + (i + 1) * sizeof word;
    }
    return parts;
}

static unsigned mode_of(const struct batch_item *item)
{
    return item->record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

bool sample_has_user_state(const struct batch_item *item)
{
    return mode_of(item) == PERF_RECORD_MISC_USER || item->sample.regs_abi ||
           split_chain(item->sample.callchain).user.size;
}

static bool copies_stacks(const struct tape_event *event)
{
    return (event->sample_type & PERF_SAMPLE_STACK_USER) &&
           event->sample_stack_user >= MIN_UNWINDABLE_BYTES;
}

static bool has_callers(const struct tape_event *event)
{
    return copies_stacks(event) || (event->sample_type & PERF_SAMPLE_CALLCHAIN);
}

static void add_placeholder(struct stack_builder *builder, enum placeholder placeholder)
{
    array_push(&builder->locations,
               location_tree_location(builder->sites.tree, (struct location){placeholder}));
}

static uint32_t intern_locations(struct stack_builder *builder)
{
    const u32_array *locations = &builder->locations;
    size_t depth = 0, known = MIN(locations->count, builder->last_nodes.count);

    while (depth < known && builder->last_locations.items[depth] == locations->items[depth])
        depth++;
    builder->last_locations.count = builder->last_nodes.count = depth;

    uint32_t node = depth ? builder->last_nodes.items[depth - 1] : 0;

    for (; depth < locations->count; depth++) {
        node = location_tree_node(builder->sites.tree, node, locations->items[depth]);
        array_push(&builder->last_locations, locations->items[depth]);
        array_push(&builder->last_nodes, node);
    }
    return node;
}

static uint32_t leaf_location(struct stack_builder *builder, const struct batch_item *item)
{
    struct sites *sites = &builder->sites;

    if (mode_of(item) != PERF_RECORD_MISC_KERNEL)
        return sites->finder.find(&sites->finder, item->sample.ip)->location;
    return location_tree_location(
        sites->tree, (struct location){sites->moment.indexed->kernel_module, item->sample.ip});
}

static struct user_state user_state_of(const struct stack_builder *builder,
                                       const struct batch_item *item,
                                       const struct chain_parts *parts)
{
    const struct tape_header *header = &builder->sites.moment.indexed->recording->header;

    return (struct user_state){
        header,
        item->event,
        &item->sample,
        parts->user,
        .chain_at_limit = header->max_stack && parts->frames >= header->max_stack,
        .mask_in_doubt = item->event->masked && (item->record.misc & MASK_IN_DOUBT),
    };
}

static void unwind_user_side(struct stack_builder *builder, const struct batch_item *item,
                             const struct user_state *state, uint64_t leaf_return,
                             bool has_user_side)
{
    struct code_finder *finder = &builder->sites.finder;
    struct unwound *user = &builder->user;

    user->locations.count = user->stack_pointers.count = 0;
    user->cut = has_user_side || builder->sites.moment.in_exec ? CUT_NO_USER_STATE : CUT_NONE;
    if (builder->sites.moment.in_exec)
        return;
    if (copies_stacks(item->event) && item->sample.regs_abi)
        unwind_stack_copy(builder->unwinder, state, finder, user);
    else if (state->chain.size)
        unwind_frame_pointers(builder->unwinder, state, leaf_return, finder, user);
    else if (state->chain_at_limit)
        user->cut = CUT_MAX_STACK;
    if (mode_of(item) == PERF_RECORD_MISC_USER && user->locations.count)
        skid_undo(&builder->sites, builder->tables, leaf_location(builder, item), user);
}

static void drop_frames_that_were_taken_over(struct stack_builder *builder)
{
    const struct location *rows = builder->sites.tree->locations.items;
    u32_array *frames = &builder->user.locations;
    const struct jit_code *callee = NULL;
    size_t kept = 0;

    array_each (frame, frames) {
        const struct jit_code *code = rows[*frame].code;

        if (!code || !callee || !callee->runtime || !callee->runtime->takes_over_from ||
            !callee->runtime->takes_over_from(callee, code))
            frames->items[kept++] = *frame;
        else if (!code->code.size) /* only its instructions lead to the true caller */
            frames->items[kept++] = builder->sites.finder.missing_caller;
        callee = code;
    }
    if (kept < frames->count)
        builder->user.stack_pointers.count = 0;
    frames->count = kept;
}

static void add_interpreted_frames(struct stack_builder *builder, const struct batch_item *item)
{
    struct interpreted_frames frames = interpreted_frames_of(&item->record);
    struct unwound *user = &builder->user;

    if (!frames.words.size || builder->sites.moment.in_exec)
        return;
    if (!user->locations.count && mode_of(item) != PERF_RECORD_MISC_KERNEL)
        array_push(&user->locations, leaf_location(builder, item));
    frame_placer_add(&builder->placer, &builder->sites, frames, user);
    /* Nobody asked for the native callers. */
    if (!has_callers(item->event) && !frames.is_cut)
        user->cut = CUT_NONE;
}

static uint32_t kernel_caller(struct stack_builder *builder, uint32_t callee, uint64_t entry)
{
    uint32_t caller = id_map_get(&builder->kernel_callers, entry, callee);

    if (caller)
        return caller;

    struct location_tree *tree = builder->sites.tree;
    struct location site = tree->locations.items[callee];

    site.address = kernel_chain_site(builder->sites.moment.indexed->kernel, site.address, entry);
    caller = location_tree_location(tree, site);
    id_map_set(&builder->kernel_callers, entry, callee, caller);
    return caller;
}

static void add_kernel_side(struct stack_builder *builder, struct bytes chain, uint64_t ip)
{
    const struct indexed_recording *indexed = builder->sites.moment.indexed;
    size_t depth = MAX(MIN(chain.size / sizeof(uint64_t), MAX_KERNEL_FRAMES), 1);

    /* A precise event's chain starts where the later interrupt came. */
    if (chain.size && word_at(chain, 0) != ip &&
        !kernel_chain_same_function(indexed->kernel, ip, word_at(chain, 0))) {
        add_placeholder(builder, PLACEHOLDER_MISSING_CALLER);
        depth = 1;
    }
    array_extend(&builder->locations, builder->locations.count + depth);

    uint32_t *frame = array_last(&builder->locations);

    *frame =
        location_tree_location(builder->sites.tree, (struct location){indexed->kernel_module, ip});
    for (size_t i = 1; i < depth; i++, frame--)
        frame[-1] = kernel_caller(builder, *frame, word_at(chain, i));
}

static struct built_stack build(struct stack_builder *builder, const struct batch_item *item,
                                uint64_t leaf_return, bool has_user_side)
{
    struct chain_parts parts = split_chain(item->sample.callchain);
    struct user_state state = user_state_of(builder, item, &parts);
    const struct unwound *user = &builder->user;

    unwind_user_side(builder, item, &state, leaf_return, has_user_side);
    if (builder->sites.moment.extras && builder->sites.moment.extras->jit)
        drop_frames_that_were_taken_over(builder);
    add_interpreted_frames(builder, item);
    if (user->cut)
        add_placeholder(builder, PLACEHOLDER_TRUNCATED);
    array_reserve(&builder->locations, user->locations.count + 1);
    for (size_t i = user->locations.count; i > 0; i--)
        builder->locations.items[builder->locations.count++] = user->locations.items[i - 1];
    if (mode_of(item) == PERF_RECORD_MISC_KERNEL)
        add_kernel_side(builder, parts.kernel, item->sample.ip);
    else if (!user->locations.count)
        array_push(&builder->locations, leaf_location(builder, item));
    return (struct built_stack){intern_locations(builder), user->cut};
}

static enum placeholder placeholder_for(const struct batch_item *item)
{
    static const enum placeholder by_mode[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
        [PERF_RECORD_MISC_HYPERVISOR] = PLACEHOLDER_HYPERVISOR,
        [PERF_RECORD_MISC_GUEST_KERNEL] = PLACEHOLDER_GUEST_KERNEL,
        [PERF_RECORD_MISC_GUEST_USER] = PLACEHOLDER_GUEST_USER,
    };

    return item->readable ? by_mode[mode_of(item)] : PLACEHOLDER_BAD_RECORD;
}

static uint64_t leaf_return_of(struct stack_builder *builder, const struct batch_item *item)
{
    const struct kernel_sample *sample = &item->sample;

    if (copies_stacks(item->event) || (!sample->regs.size && !sample->stack.size))
        return 0;

    struct chain_parts parts = split_chain(sample->callchain);
    struct user_state state = user_state_of(builder, item, &parts);

    return unwind_leaf_return(builder->unwinder, &state, &builder->sites.finder);
}

struct built_stack stack_builder_build(struct stack_builder *builder, const struct moment *moment,
                                       const struct batch_item *item, bool has_user_side)
{
    const struct kernel_sample *sample = &item->sample;

    builder->sites.moment = *moment;
    builder->locations.count = 0;
    if (placeholder_for(item)) {
        add_placeholder(builder, placeholder_for(item));
        return (struct built_stack){intern_locations(builder)};
    }

    bool has_frames = item->record.misc & SAMPLE_HAS_FRAMES;

    if (!has_callers(item->event) && !has_frames)
        return (struct built_stack){
            location_tree_node(builder->sites.tree, 0, leaf_location(builder, item))};

    uint64_t leaf_return = leaf_return_of(builder, item);

    if (copies_stacks(item->event) || has_frames || (moment->extras && moment->extras->jit))
        return build(builder, item, leaf_return, has_user_side);

    if (!builder->chains)
        builder->chains = memory_table(CHAIN_CACHE_SLOTS, sizeof *builder->chains);

    /* Nothing else decides the stack. At 64 bits, a false hit is rarer than a fault of memory. */
    uint64_t kind = (uintptr_t)item->event << 17 ^ (uint64_t)item->record.misc << 1 ^ has_user_side;
    uint64_t hash =
        hash_pair(hash_pair(hash_pair(moment->era, sample->ip), hash_pair(kind, leaf_return)),
                  hash_bytes(sample->callchain));
    struct cached_chain *slot = &builder->chains[hash % CHAIN_CACHE_SLOTS];

    if (slot->hash != hash || !slot->stack.node)
        *slot = (struct cached_chain){hash, build(builder, item, leaf_return, has_user_side)};
    return slot->stack;
}
