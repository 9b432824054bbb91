/*
 * A uprobe on a function, with probe.bpf.c, which writes samples to events of the caller's. It
 * hangs on descriptors alone, so the kernel takes it out of the target when the recorder ends, in
 * any way.
 */
#pragma once

#include "record/events/events.h"
#include "record/probe/shared.h"
#include "record/target/target.h"

struct probe;

/* Both arguments outlive it. */
struct probe *probe_load(const struct event *event, const struct target *target, struct error *err);
void probe_free(struct probe *probe);

/* `fd` is a BPF_OUTPUT event on that CPU. A `shallow` one copies PROBE_SHALLOW_STACK_BYTES. */
bool probe_set_output(struct probe *probe, bool shallow, uint32_t cpu, int fd, struct error *err);

/* Each appends to `notes` what the user should know. */
bool probe_start(struct probe *probe, string_array *notes, struct error *err);
void probe_stop(struct probe *probe, string_array *notes);
