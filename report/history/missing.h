/* The error for a question that no recording of a folder or a store answers. */
#pragma once

#include "format/support/hash.h"
#include "report/select/filter.h"

/* The caller sets the first three fields, and zeroes the rest. */
struct missing {
    const char *source;
    const struct filter *filter;
    bool is_base;

    struct interner hosts, labels;
    bool host_matched;
    uint64_t from_ns, to_ns;      /* of the hosts that matched */
    uint64_t before_ns, after_ns; /* the nearest recorded times, on either side of the window */
};

/* For each recording that there is. Times count from the epoch. */
void missing_see(struct missing *missing, const char *host, string_array labels, uint64_t from_ns,
                 uint64_t to_ns);
/* Says what there is instead, frees `missing`, and returns false. */
bool missing_fail(struct missing *missing, struct error *err);
