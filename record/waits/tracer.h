/* Loads and runs waits.bpf.c, which writes samples of the target's waits to events of the caller's.
 */
#pragma once

#include "record/target/target.h"
#include "record/waits/shared.h"

struct bpf_object;
struct wait_tracer;

/* NULL if this build, kernel or user cannot; `err` then says why, as a clause. */
struct wait_tracer *wait_tracer_load(const struct target *target, size_t cpu_count,
                                     struct error *err);
void wait_tracer_free(struct wait_tracer *tracer);

/* `fd` is a BPF_OUTPUT event on that CPU. A `shallow` one copies SHALLOW_STACK_BYTES at least. */
bool wait_tracer_set_output(struct wait_tracer *tracer, bool shallow, uint32_t cpu, int fd,
                            struct error *err);

/* So that it can be given outputs for the frames of interpreters. NULL for NULL. */
const struct bpf_object *wait_tracer_object(const struct wait_tracer *tracer);

bool wait_tracer_start(struct wait_tracer *tracer, struct error *err);
/* Appends a sentence to `notes` if waits came faster than the budget. */
void wait_tracer_stop(struct wait_tracer *tracer, string_array *notes);

/* A descriptor from which each waiting thread's `struct open_wait` can be read once; or -1. */
int wait_tracer_list_open_waits(const struct wait_tracer *tracer);
