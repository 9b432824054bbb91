/* From the events that a user names to what perf_event_open needs. doc/events.md has the forms. */
#pragma once

#include <linux/perf_event.h>

#include "format/sample_field.h"

#define DEFAULT_EVENT "cpu-clock"
enum { DEFAULT_FREQUENCY_HZ = 999, MAX_PRECISION = 3 };

struct event_host;

struct event_request {
    string_array lists;    /* the value of each -e; none means the default */
    uint64_t frequency_hz; /* -F, or 0. An event's own rate wins over these two */
    uint64_t period;       /* --period, or 0 */
    bool counting;         /* for --count: no rates, and ocount's form in place of operf's */
    bool on_threads;       /* the events will be opened on threads, not on CPUs */
    const struct event_host *host; /* NULL for this machine */
};

#define UPROBE_PREFIX "uprobe:"
#define UPROBE_FORM UPROBE_PREFIX "BINARY:FUNCTION"
enum { PROBE_MAX_ARGUMENTS = 6, PROBE_VALUE_OFFSET = 4 };

struct probe_request {
    char *binary, *function; /* NULL unless the event is a uprobe */
    uint32_t argument;       /* the one to record, from 1; or 0 */
};

struct event {
    char *name; /* shared by the twins of one event on the kinds of core of a hybrid CPU */
    /*
     * Only what says which event it is and how often it samples: size, type, config to config2,
     * precise_ip, the exclude_ bits, pinned, freq, and sample_freq or sample_period.
     */
    struct perf_event_attr attr;
    u32_array cpus;       /* the only CPUs that have it; empty if all do */
    bool whole_cpus_only; /* it cannot be tied to a thread or a cgroup */
    bool modes_chosen;    /* the user asked for kernel or user mode by name */
    /* For counting: one count is `scale` of `unit`. NULL and 0 for a plain number. */
    char *unit;
    double scale;
    sample_field_list fields;
    char *weight_field;         /* or NULL */
    struct probe_request probe; /* `attr` is then of the event that BPF writes its samples to */
};

typedef ARRAY(struct event) event_array;

struct event_set {
    event_array events;
    string_array notes; /* what was changed to suit the host, a sentence each */
};

/*
 * Parses the request, and tries each event on this process: an event that the host lacks is an
 * error, but cycles fall back to cpu-clock with a note. Lack of permission is left for the real
 * open to report. `set` starts zeroed, and needs event_set_free() even after a failure.
 */
bool event_set_resolve(struct event_set *set, const struct event_request *request,
                       struct error *err);
void event_set_free(struct event_set *set);

bool event_exists_on_cpu(const struct event *event, uint32_t cpu);

/* For an open that failed with `code` (ENOENT, EOPNOTSUPP, EINVAL...). Returns false. */
bool event_fail_unsupported(const struct event *event, int code, struct error *err);
