/* When each host of a selection was being recorded, so that a gap is never taken for idleness. */
#pragma once

#include "format/support/hash.h"
#include "report/select/selection.h"

/* Whether the filter's --host and --label let a recording pass. */
bool filter_passes_host(const struct filter *filter, const char *host, string_array labels);

/* Times count from the epoch; or, if the profile has no date, from its time 0. */
struct coverage {
    uint64_t from_ns, to_ns; /* the window, which may reach beyond the recordings */
    struct interner hosts;
    u32_array host_of_recording; /* 0 if the filter leaves it out, or it lacks the event */
    u64_array host_ns;           /* how long each host was recorded, by its number */
    /* How many hosts are recorded from each time to the next. The last has none. */
    ARRAY(struct coverage_step {
        uint64_t time_ns;
        uint64_t hosts;
    })
    steps;
};

void coverage_find(const struct selection *selection, struct coverage *coverage);
void coverage_free(struct coverage *coverage);

struct covered {
    uint64_t any_ns; /* in which some host was recorded */
    double hosts_ns; /* the sum over the hosts */
};

struct covered coverage_within(const struct coverage *coverage, uint64_t from_ns, uint64_t to_ns);

static inline struct covered coverage_in_all(const struct coverage *coverage)
{
    return coverage_within(coverage, coverage->from_ns, coverage->to_ns);
}

/* The first moment from `time_ns` on that was recorded; or the window's end. */
uint64_t coverage_next(const struct coverage *coverage, uint64_t time_ns);
