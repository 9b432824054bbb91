/* perf_event_open(2), which the C library does not wrap. */
#pragma once

#include <linux/perf_event.h>

/* The system call, for one event that is closed on exec. -1 with errno set on failure. */
int perf_event_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/* An event that counts nothing, in user mode only, so that all who may sample may open it. */
struct perf_event_attr dummy_event(void);

/* 0 if the event can be opened, and else the errno. */
int try_event(const struct perf_event_attr *attr, int pid, int cpu);
