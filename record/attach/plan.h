/* From what the user asked for and what the host allows, to the events that are opened. */
#pragma once

#include "record/attach/attachment.h"
#include "record/attach/refusal.h"

enum method_choice { METHOD_AUTO, METHOD_CPU, METHOD_INHERIT };

enum { STACK_COPY_MAX_BYTES = 65528 };

/* 0 stands for a size that was not given. */
struct sampling_request {
    struct event_request events;
    enum method_choice method;
    enum call_graph call_graph;
    uint64_t stack_bytes;
    uint64_t ring_bytes;
    bool off_cpu;
};

/* What kernels since 4.18 have added. */
struct kernel_features {
    bool cgroups;    /* 5.7: PERF_SAMPLE_CGROUP and CGROUP records */
    bool lost_count; /* 6.0: PERF_FORMAT_LOST */
};

struct kernel_features kernel_features_probe(void);

struct plan_host {
    struct permissions permissions;
    struct kernel_features features;
    uint64_t max_rate_hz;
    bool traces_waits; /* a wait_tracer is loaded */
};

/* The side-band's event comes first, so that a thread with samples also has side-band. */
enum { SIDE_BAND_EVENT = 0 };

/* `events` and the header's events match, index for index. */
struct plan {
    attach_event_array events;
    uint64_t stack_bytes; /* 0 if no event copies its stack */
    size_t cpu_count;
    uint32_t open_waits_event; /* whose layout the samples of open waits have; or 0 */
};

/* Fails if the method that the target or the user needs is not permitted. */
bool plan_choose_method(enum method_choice choice, enum target_kind target,
                        const struct permissions *permissions, enum attach_method *method,
                        struct error *err);

/*
 * Fills the zeroed `plan`, and the events and notes of `header`, whose target_kind and call_graph
 * are set. `events` outlive the plan, which needs plan_free() even after a failure.
 */
bool plan_make(struct plan *plan, const struct sampling_request *request,
               const struct event_set *events, const struct plan_host *host,
               struct tape_header *header, struct error *err);
void plan_free(struct plan *plan);

/* For each CPU's samples: a power of two. */
uint64_t plan_wanted_ring_bytes(const struct plan *plan);
/* How full a ring is when it wakes the pump. Waking is most of rec's cost, so as full as is safe.
 */
uint64_t plan_wake_bytes(const struct plan *plan, uint64_t ring_bytes);
/* Lowers the rate and the stack copy, where the user chose neither, to what such a ring holds. */
void plan_fit_ring(struct plan *plan, const struct sampling_request *request, uint64_t ring_bytes,
                   struct tape_header *header);

/* An event of the recorder's own, with the clock and the record layout of all the others. */
struct perf_event_attr plan_dummy_event(void);
