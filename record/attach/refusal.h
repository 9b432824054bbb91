/* Why the kernel said no, and the way out. Each of the fail functions returns false. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "format/support/error.h"
#include "record/host/perf_open.h"

/* What the caller may do. */
struct permissions {
    int paranoid_level;
    bool kernel;   /* sample the kernel */
    bool all_cpus; /* open events on CPUs and cgroups */
};

/* Fails if the caller may open no event at all. `cpu` is any that is online. */
bool permissions_probe(struct permissions *permissions, uint32_t cpu, struct error *err);

/* `what` needs perf_event_paranoid to be at most `level`, as in "--system-wide" and 0. */
bool refusal_fail_paranoid(const char *what, int level, struct error *err);
/* Opening an event on a thread of `pid` gave EACCES or EPERM. */
bool refusal_fail_process(uint32_t pid, struct error *err);
/* Mapping rings of `needed_bytes` in all gave EPERM. */
bool refusal_fail_locked_memory(uint64_t needed_bytes, size_t cpu_count, struct error *err);
