/* Resolves batches against their recording. One resolver serves one thread, and shares nothing. */
#pragma once

#include "convert/input/ring_times.h"
#include "convert/resolve/sample_stack.h"
#include "convert/resolve/sampled_thread.h"
#include "format/wait_record.h"

enum mark_kind { MARK_STACK, MARK_BLOCKED, MARK_PREEMPTED, MARK_RESUMED, MARK_PLACE };

/* One step of a thread off or onto a CPU. A MARK_STACK comes just before its switch-out. A
MARK_PLACE is no step, and has the stack in which the thread was found asleep. */
struct switch_mark {
    uint64_t time_ns; /* on the tape's clock */
    uint32_t thread, stack;
    uint32_t cpu;
    uint8_t kind, cut;
    uint16_t syscall; /* as in a wait_record */
};

/* A sample of an EVENT_WAITS event. */
struct wait_sample {
    uint64_t time_ns; /* on the tape's clock */
    uint32_t thread, stack, cpu;
    uint8_t cut;
    uint16_t record_bytes;
    struct wait_record record; /* the rest of it is 0 */
};

/* Threads, stacks and texts are rows of the resolver's own tables; events, of the recording's
 * header. */
struct resolved {
    struct sample_block samples;
    ARRAY(struct switch_mark) marks;
    ARRAY(struct tape_gap) losses; /* of samples or switches, in a ring */
    ARRAY(uint8_t) cuts;           /* enum stack_cut, beside the samples */
    ARRAY(struct wait_sample) waits;
    uint64_t sampled_ns, idle_samples, duplicates, unpaired;
    uint64_t damaged_samples, damaged_bytes;
    const char *damaged_file;
};

struct resolver {
    struct location_tree tree;
    struct interner threads; /* of struct sampled_thread */
    struct interner texts;   /* the values of text fields */
    struct resolved resolved;

    struct batch_reader *reader;
    struct stack_builder *stacks;
    struct cached_task *tasks;
    struct ring_times rings; /* in this batch */
};

struct resolver *resolver_new(const struct modules *modules, struct unwind_tables *tables);
void resolver_free(struct resolver *resolver);

/* Adds to `resolved`. Fails only if the file cannot be read; damage is counted. */
bool resolver_add_batch(struct resolver *resolver, const struct indexed_recording *indexed,
                        const struct batch *batch, struct error *err);
/* Empties `resolved`. */
void resolver_clear(struct resolver *resolver);

static inline const struct sampled_thread *resolver_thread(const struct resolver *resolver,
                                                           uint32_t row)
{
    return (const struct sampled_thread *)resolver->threads.entries.items[row - 1].data;
}
