/*
 * What a new segment repeats of the old one: the snapshot that was taken for the cut, and the
 * side-band from at least a second before it. A snapshot can miss a process that was forked just
 * before it, and the earlier side-band names that.
 */
#pragma once

#include "record/output/queue.h"

/* A zeroed carry is empty. */
struct carry {
    ARRAY(struct item) items;
    bool cutting; /* from ITEM_MARK until the cut */
    uint64_t aged_ns;
    size_t aged_count; /* the items from before `aged_ns` */
};

/* Copies side-band, and snapshots while cutting. */
void carry_add(struct carry *carry, const struct item *item);
/* Drops old side-band. Call it between the pump's rounds, so that the rest is whole on all CPUs. */
void carry_age(struct carry *carry, uint64_t time_ns);
/* The snapshot has been repeated. */
void carry_end_cut(struct carry *carry);
void carry_free(struct carry *carry);
