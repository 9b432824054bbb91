/* The machine whose events are meant. Tests make one up. */
#pragma once

#include "record/events/events.h"

struct event_host {
    const char *root; /* put before /sys and /proc; "" for this machine */
    /* 0 if the event opens, or else the errno. */
    int (*try_open)(const struct perf_event_attr *attr, int pid, int cpu);
};

/* `host`, or this machine if that is NULL. */
const struct event_host *event_host_or_default(const struct event_host *host);

/* A small file without its last newline, for the caller to free; NULL and errno on failure. */
char *event_host_read(const struct event_host *host, const char *path_format, ...)
    PRINTF_LIKE(2, 3);
/* The sorted names in a folder, without hidden ones; none if it cannot be read. */
string_array event_host_list(const struct event_host *host, const char *path_format, ...)
    PRINTF_LIKE(2, 3);

/* For the caller to free; NULL if the host does not say. */
char *event_host_cpu_model(const struct event_host *host);
/* A guess where the host does not say. */
uint64_t event_host_cpu_hz(const struct event_host *host);

/* 0 if the event exists, or if it is forbidden to find out; or else the kernel's errno. */
int event_host_probe(const struct event_host *host, const struct event *event);
/* Whether the caller can open it on a CPU. */
bool event_host_has_on_cpus(const struct event_host *host, const struct event *event);
bool event_host_counts_cycles(const struct event_host *host);
