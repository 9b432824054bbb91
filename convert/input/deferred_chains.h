/*
 * Since Linux 6.19, perf can have the user part of a call chain taken later, on the way out of the
 * kernel. The sample then holds a cookie in its place, and a record of its own has the chain.
 */
#pragma once

#include "format/kernel_record.h"
#include "format/support/hash.h"

enum { RECORD_CALLCHAIN_DEFERRED = 22 };

/* A zeroed one is empty. */
struct deferred_chains {
    struct interner chains;
    struct id_map by_cookie;
};

/* Takes note of such a record. False if it is malformed. */
bool deferred_chains_add(struct deferred_chains *deferred, const struct kernel_record *record,
                         uint32_t tid);
void deferred_chains_free(struct deferred_chains *deferred);

/* If the sample's chain ends in a cookie, points it at the whole chain, which is built in
 * `scratch`. */
void deferred_chains_complete(const struct deferred_chains *deferred, struct kernel_sample *sample,
                              struct buffer *scratch);
