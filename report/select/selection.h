/*
 * The first three steps of the pipeline: load and merge profiles, select the samples of one event
 * that pass a filter, and add them up. Memory grows with the buckets asked for, not with samples.
 */
#pragma once

#include "format/profile.h"
#include "format/wait.h"
#include "report/select/filter.h"
#include "report/select/interpreter_fold.h"
#include "report/select/wait_kind.h"
#include "report/source/sources.h"

/* Where other waits add up to less, idle ones are all that there is to show. */
#define MIN_BUSY_WAITS_NS UINT64_C(10000000)

/* Shares are always shares of weight, so that recordings of different rates mix fairly. */
struct amount {
    uint64_t samples, weight;
    double squares; /* the sum of each weight's square, which tells how uneven they are */
};

/* `samples` samples of one weight. */
static inline struct amount amount_of(uint64_t samples, uint64_t weight)
{
    return (struct amount){samples, samples * weight,
                           (double)samples * (double)weight * (double)weight};
}

static inline struct amount amount_of_row(const struct sample_block *block, size_t row)
{
    const struct sample_sum *sums = block->sums;

    return sums ? (struct amount){sums[row].samples, sums[row].weight, sums[row].squares}
                : amount_of(1, block->columns[COLUMN_WEIGHT][row]);
}

static inline void amount_add(struct amount *sum, struct amount amount)
{
    sum->samples += amount.samples;
    sum->weight += amount.weight;
    sum->squares += amount.squares;
}

/* The weight of a sample, averaged by weight. It exceeds the plain mean if weights differ. */
static inline double amount_typical_weight(struct amount amount)
{
    return amount.weight ? MAX(amount.squares / (double)amount.weight,
                               (double)amount.weight / (double)amount.samples)
                         : 0;
}

static inline bool amount_is_uneven(struct amount amount)
{
    const double rounding = 1.000001;

    return amount_typical_weight(amount) * (double)amount.samples >
           (double)amount.weight * rounding;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* What buckets are told apart by. The fields that are not asked for are 0. */
enum bucket_key {
    BY_STACK = 1 << 0,
    BY_THREAD = 1 << 1,
    BY_THREAD_NAME = 1 << 2, /* `thread` is one row that stands for all of its name */
    BY_CPU = 1 << 3,
    BY_FRAME = 1 << 4, /* `stack` may be one row that stands for all that end in its frame */
    BY_CODE = BY_STACK | BY_FRAME,
};

/* Waits are also told apart by state, always. */
struct bucket {
    uint32_t stack, thread, cpu;
    enum sample_state state;
    struct amount amount;
};

/* The nanoseconds of the selected waits. */
struct wait_totals {
    uint64_t by_kind[WAIT_KIND_END];
    uint64_t throttled; /* a part of WAIT_CPU */
};

typedef ARRAY(struct amount) amount_array;
typedef ARRAY(struct bucket) bucket_array;

struct selection {
    /*
     * The merged tables, with rows that no selected sample uses. Rows of equal code are merged;
     * recordings, processes and threads never are. `sample_count` is before any filter.
     */
    struct profile profile;
    const struct sources *sources;
    const string_array *paths;         /* their names */
    struct filter filter;              /* borrows its patterns */
    bool event_was_chosen;             /* by --event, or for good, because an input is a pipe */
    const struct profile_event *event; /* blank if the profile has none */
    const char *weight_field;          /* whose values the weights are; "" for time or events */
    uint64_t first_ns, last_ns;        /* of the recordings; --time counts from the first */
    uint64_t start_ns, end_ns;         /* the same, narrowed by --time */

    struct amount total;
    struct amount whole;     /* what 100% is: `total`, unless selection_widen_whole() was called */
    bucket_array buckets;    /* in no order that a result may depend on */
    amount_array by_frame;   /* indexed by the frame that a stack ends in */
    u64_array event_samples; /* indexed by event, before any filter */
    struct amount idle;      /* what --idle would add */
    struct wait_totals waits;
    u64_array idle_ns; /* of the waits in `idle`, indexed by the function in which they waited */

    /*
     * Indexed by function: the one row that stands for all with its name in images of one name.
     * Views tell functions apart by this, so builds, JIT versions and inlined copies are one.
     */
    u32_array symbols;
    /* The weight of a sample at the highest rate, if the recordings' rates differ; else 0. */
    uint64_t mixed_rate_weight;
    uint64_t count_weight; /* see selection_count(); 0 if that counts samples */

    struct interpreter_fold fold; /* empty with `filter.interpreter_frames` */
    struct inputs *inputs;
};

/* `keys` is a mask of enum bucket_key. `sources` and `filter` must outlive the selection. */
struct selection *selection_load(const struct sources *sources, const struct filter *filter,
                                 unsigned keys, struct error *err);
/* The same files and filter, for another row of the profile's events. */
struct selection *selection_load_event(const struct selection *selection, uint32_t event,
                                       unsigned keys, struct error *err);
/* For the two sides of a diff, before anything refers to their names. */
void selections_share_names(struct selection *one, struct selection *other);
void selection_free(struct selection *selection);

/* For messages. */
static inline const char *selection_name(const struct selection *selection)
{
    return selection->paths->count == 1 ? selection->paths->items[0] : "the merged profile";
}

/* The exit status of a recorded command that failed; 0 if none did. */
static inline uint32_t selection_failed_status(const struct selection *selection)
{
    array_each (recording, &selection->profile.recordings)
        if (recording->health.command_status)
            return recording->health.command_status;
    return 0;
}

static inline uint32_t selection_event_row(const struct selection *selection)
{
    return (uint32_t)(selection->event - selection->profile.events.items);
}

/* Makes percentages relative to all of the event's samples, whatever the filter. */
bool selection_widen_whole(struct selection *selection, struct error *err);

/* Of the selection's whole, from 0 to 100. */
double selection_percent(const struct selection *selection, struct amount amount);

/*
 * For formats that have one number a stack. It is samples if they all weigh the same, and samples
 * at the highest rate where recordings differ in that. Else it is the weight: microseconds, or
 * events.
 */
uint64_t selection_count(const struct selection *selection, struct amount amount);

/* All 0 unless the sample is a wait. Threads and stacks are rows of `selection->profile`. */
struct wait_facts {
    enum wait_kind kind;
    unsigned flags;     /* enum wait_flag */
    bool idle;          /* its thread was waiting for work */
    bool sampled;       /* it was short, and its weight stands for other short ones too */
    uint64_t length_ns; /* of this one wait */
    enum waker_type waker;
    uint32_t waker_thread; /* for WAKER_THREAD */
    uint32_t waker_stack;  /* with the kernel's frames, whatever the filter; or 0 */
};

struct sample {
    uint64_t time_ns; /* in the time of `selection->profile`. A wait is clipped to --time */
    uint64_t weight;
    uint32_t thread, stack, cpu;
    enum sample_state state;
    struct amount amount; /* one sample of `weight`; from a store, the sum of many */
    struct wait_facts wait;
    struct sample_fields fields; /* for sample_value(), during the visit */
};

typedef void sample_visitor(void *context, const struct sample *sample);

/*
 * Reads the files again, and calls `visit` for each selected sample: on this thread, in no order.
 */
bool selection_visit(const struct selection *selection, sample_visitor *visit, void *context,
                     struct error *err);
/* The same for another event, a row of the profile's, or through another filter. */
bool selection_visit_with(const struct selection *selection, uint32_t event,
                          const struct filter *filter, sample_visitor *visit, void *context,
                          struct error *err);
