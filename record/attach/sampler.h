/* The kernel's side of a recording: rings on each CPU, and the events that fill them. */
#pragma once

#include "record/attach/cpu_rings.h"
#include "record/attach/plan.h"
#include "record/probe/probe.h"
#include "record/waits/tracer.h"

struct sampled_cpu {
    struct cpu_rings rings;
    uint64_t generation; /* see host_cpu_generation() */
    bool online;
};

struct sampler {
    const struct target *target;
    struct tape_header *header;
    struct event_set events;
    struct plan_host host;
    struct plan plan;
    struct ring_sizes sizes;
    ARRAY(struct sampled_cpu) cpus; /* only ever added to */
    struct attachment attachment;
    struct wait_tracer *wait_tracer;     /* or NULL */
    ARRAY(struct probe *) probes;        /* beside `events`; NULL for all but uprobes */
    size_t listed_count;                 /* of descriptors whose ids are in the header */
    uint64_t closed_lost[TAPE_KIND_END]; /* by descriptors that are closed */
};

/*
 * Opens rings and events, adapting them to the host, and fills in the header's CPUs, method, events
 * and notes. Nothing reaches a ring before sampler_connect(). The zeroed `sampler` needs
 * sampler_close() even after a failure, and `target` and `header` outlive it.
 */
bool sampler_open(struct sampler *sampler, const struct sampling_request *request,
                  const struct target *target, struct tape_header *header, struct error *err);
void sampler_close(struct sampler *sampler);

/* Sends those events of TAPE_SIDE_BAND or TAPE_SAMPLES to their rings that do not go there yet. */
bool sampler_connect(struct sampler *sampler, enum tape_kind kind, struct error *err);

/* Once the samples are connected. These run the BPF programs of waits and uprobes, if any. */
bool sampler_start_programs(struct sampler *sampler, struct error *err);
void sampler_stop_programs(struct sampler *sampler, string_array *notes);

/*
 * Opens events on the CPUs that have come online, which it appends to `added`. The header then has
 * new ids, `cpus` may be longer, and sampler_connect() is due. A failure is reported only once.
 */
bool sampler_follow_cpus(struct sampler *sampler, u32_array *added, struct error *err);

void sampler_disable(struct sampler *sampler, enum tape_kind kind);
/* The kernel's count of all that was lost; 0 before Linux 6.0. */
uint64_t sampler_read_lost(const struct sampler *sampler, enum tape_kind kind);
/* Tells of events that had to take turns on the CPU's counters, or never got one. */
void sampler_note_shared_counters(const struct sampler *sampler, string_array *notes);
