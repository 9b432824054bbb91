/* rec --count: totals of events, printed at the end or at intervals. No tape is written. */
#pragma once

#include "format/support/options.h"
#include "record/events/events.h"
#include "record/target/target.h"

enum count_format { COUNT_TEXT, COUNT_JSON, COUNT_CSV, COUNT_BRIEF };

struct count_request {
    bool wanted;
    enum count_format format;
    uint64_t interval_ns;
    uint64_t interval_limit; /* stop after this many; or 0 */
    bool by_thread, by_cpu;
    u32_array tids, cpus; /* the two kinds of target that only counting has */

    /* Options that recording has too. */
    const char *output; /* NULL for standard output */
    uint64_t duration_ns;
};

/* Each sets a part of a struct count_request. */
option_setter count_option_format, count_option_brief, count_option_time_interval,
    count_option_threads, count_option_cpus;

/* Fails if the request has options that need --count, and not that one. */
bool count_request_check(const struct count_request *request, struct error *err);
void count_request_free(struct count_request *request);

/* Does the whole job, messages included, and returns the exit status. */
int count_run(const struct count_request *request, const struct event_request *events,
              const struct target_request *target, const struct console *console);
