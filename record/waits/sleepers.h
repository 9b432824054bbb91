/*
 * Without BPF, a wait that began before the recording has no sample. /proc tells where such a
 * thread sleeps: a function of the kernel, the system call, and the two registers that unwinding
 * starts from.
 */
#pragma once

#include "format/tape.h"
#include "record/target/target.h"

/* Appends the target's processes. Nothing here waits for their memory. */
void sleepers_list_processes(const struct target *target, u32_array *pids);

/* Appends a sample of `event`, not yet masked, for each thread of `pid` that sleeps. It may block.
 */
void sleepers_put_samples(struct buffer *out, const struct tape_event *event, uint32_t pid);
