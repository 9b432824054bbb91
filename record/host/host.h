/* Facts about this machine and its kernel. */
#pragma once

#include "format/tape.h"

/* A number in /proc/sys/kernel, or `fallback`. */
int64_t host_kernel_setting(const char *name, int64_t fallback);
uint64_t host_max_sample_rate_hz(void);

/* Whether /proc/kallsyms has addresses for this process. */
bool host_shows_kernel_addresses(void);

/* Parses a list such as "0,2-3", and appends its numbers. */
bool cpu_list_parse(const char *text, u32_array *cpus);
/* Fills the empty `cpus`. */
bool host_online_cpus(u32_array *cpus, struct error *err);
/* Changes whenever the CPU comes online, however briefly it was away. 0 if unknown. */
uint64_t host_cpu_generation(uint32_t cpu);

/* Fails if /proc or the clock would disagree with the kernel's records. */
bool host_check_namespaces(struct error *err);

/* Fills in the header's fields from `recorder` to `inner_pid_namespace`, but for `cpus`. */
void host_describe(struct tape_header *header);
/* Sets the header's three clocks to now; and the counter's rate, from their last setting. */
void host_stamp_segment(struct tape_header *header);
