#include "convert/assemble/wake_stacks.h"

#include <fnmatch.h>

#include "format/kernel_record.h"

enum frame_role {
    ROLE_USER = 1,
    ROLE_UNNAMED,
    ROLE_PLAIN,
    ROLE_TRACER,
    ROLE_INTERRUPT,
    ROLE_SOFT_INTERRUPT,
    ROLE_TIMER,
    ROLE_DELIVERS_LOCALLY,
    ROLE_TRANSMITS,
    ROLE_IDLE,
    ROLE_END,
};

enum { MAX_PATTERNS = 12, MAX_TRACER_FRAMES = 8 };

/*
 * These are handlers and not entry points, since a task also does work of its own on its way back
 * from an interrupt.
 */
static const char *const patterns[ROLE_END][MAX_PATTERNS] = {
    [ROLE_TRACER] = {"bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", "trace_sched_*",
                     "__probestub_*"},
    [ROLE_INTERRUPT] = {"__sysvec_*", "__common_interrupt", "handle_*_irq", "handle_irq_event*",
                        "hrtimer_interrupt", "do_interrupt_handler", "gic_handle_irq",
                        "*flush_smp_call_function_queue", "irq_work_run*", "irq_thread",
                        "__xen_*_upcall"},
    [ROLE_SOFT_INTERRUPT] = {"handle_softirqs", "__do_softirq"},
    [ROLE_TIMER] = {"hrtimer_wakeup", "__hrtimer_run_queues", "call_timer_fn", "process_timeout",
                    "run_timer_softirq", "hrtimer_run_softirq"},
    [ROLE_DELIVERS_LOCALLY] = {"process_backlog"},
    [ROLE_TRANSMITS] = {"__dev_queue_xmit", "ip_finish_output2", "ip6_finish_output2"},
    [ROLE_IDLE] = {"do_idle"},
};

void wake_stacks_free(struct wake_stacks *stacks)
{
    id_map_free(&stacks->roles);
    id_map_free(&stacks->wake_numbers);
    array_free(&stacks->wakes);
}

uint32_t wake_stacks_of_chain(struct wake_stacks *stacks, struct bytes chain)
{
    uint32_t node = 0;

    for (size_t i = chain.size / sizeof(uint64_t); i-- > 0;) {
        struct location call = {stacks->indexed->kernel_module, word_at(chain, i) - 1};

        node = location_tree_node(stacks->tree, node, location_tree_location(stacks->tree, call));
    }
    return node;
}

static enum frame_role role_of_name(const char *name)
{
    for (enum frame_role role = ROLE_TRACER; role < ROLE_END; role++)
        for (size_t i = 0; i < MAX_PATTERNS && patterns[role][i]; i++)
            if (fnmatch(patterns[role][i], name, 0) == 0)
                return role;
    return ROLE_PLAIN;
}

static enum frame_role role_of(struct wake_stacks *stacks, uint32_t node)
{
    uint32_t row = stacks->tree->nodes.items[node].frame;
    struct location location = stacks->tree->locations.items[row];
    enum frame_role role = id_map_get(&stacks->roles, row, 0);
    struct code_name name = {0};

    if (location.module != stacks->indexed->kernel_module)
        return ROLE_USER;
    if (role)
        return role;
    kernel_describe(stacks->indexed->kernel, location.address, &name);
    role = name.unnamed || !name.frames.count ? ROLE_UNNAMED
                                              : role_of_name(array_last(&name.frames)->name ?: "");
    id_map_set(&stacks->roles, row, 0, role);
    array_free(&name.frames);
    return role;
}

static uint32_t caller_of(const struct wake_stacks *stacks, uint32_t node)
{
    return stacks->tree->nodes.items[node].caller;
}

uint32_t wake_stacks_without_tracer(struct wake_stacks *stacks, uint32_t stack)
{
    uint32_t node = stack;

    for (size_t i = 0; node && i < MAX_TRACER_FRAMES; i++, node = caller_of(stacks, node))
        if (role_of(stacks, node) == ROLE_TRACER)
            stack = caller_of(stacks, node) ?: stack;
    return stack;
}

/* The frames from `root` to `stack`, as a stack of their own. */
static uint32_t part_from(struct wake_stacks *stacks, uint32_t root, uint32_t stack)
{
    u32_array frames = {0};
    uint32_t part = 0;

    for (uint32_t node = stack; node != caller_of(stacks, root); node = caller_of(stacks, node))
        array_push(&frames, stacks->tree->nodes.items[node].frame);
    while (frames.count)
        part = location_tree_node(stacks->tree, part, frames.items[--frames.count]);
    array_free(&frames);
    return part;
}

static struct wake judge(struct wake_stacks *stacks, uint32_t stack)
{
    uint32_t outermost[ROLE_END] = {0}, soft_interrupt = 0;

    for (uint32_t node = stack; node; node = caller_of(stacks, node)) {
        enum frame_role role = role_of(stacks, node);

        outermost[role] = node;
        if (role == ROLE_USER || role == ROLE_INTERRUPT)
            break;
        soft_interrupt = soft_interrupt ?: outermost[ROLE_SOFT_INTERRUPT];
        /* What lies further out is the sender only if the soft interrupt ran on its way out. */
        if (role == ROLE_TRANSMITS && !soft_interrupt)
            outermost[role] = 0;
    }
    if (!outermost[ROLE_PLAIN]) {
        stacks->lacked_names |= outermost[ROLE_UNNAMED] != 0;
        return (struct wake){WAKER_UNKNOWN};
    }

    /* A packet for this host is delivered by its sender, in a soft interrupt. */
    bool is_loopback =
        outermost[ROLE_DELIVERS_LOCALLY] && outermost[ROLE_TRANSMITS] && !outermost[ROLE_TIMER];
    uint32_t root = outermost[ROLE_INTERRUPT] ?: is_loopback ? 0 : soft_interrupt;

    root = root ?: outermost[ROLE_TIMER] ?: outermost[ROLE_IDLE];
    if (!root)
        return (struct wake){WAKER_THREAD, stack};
    return (struct wake){outermost[ROLE_TIMER] ? WAKER_TIMER : WAKER_INTERRUPT,
                         part_from(stacks, root, stack)};
}

struct wake wake_stacks_judge(struct wake_stacks *stacks, uint32_t stack)
{
    if (!id_map_get(&stacks->wake_numbers, stack, 0)) {
        array_push(&stacks->wakes, judge(stacks, wake_stacks_without_tracer(stacks, stack)));
        id_map_set(&stacks->wake_numbers, stack, 0, (uint32_t)stacks->wakes.count);
    }
    return stacks->wakes.items[id_map_get(&stacks->wake_numbers, stack, 0) - 1];
}
