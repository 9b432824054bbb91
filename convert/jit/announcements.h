/*
 * What one kind of JIT file of one process proves about an address at a time.
 *
 * A line of a perf map has no time. The recorder knows only that it appeared between two of its
 * looks at the file, and the runtime may have written it after the code had begun to run. So around
 * each change of an address there is a time in which a sample may be in the old function or in the
 * new one. Such a sample gets neither name.
 */
#pragma once

#include "convert/jit/source.h"

/* Every function below also takes NULL, for a process without such files. */
struct announcements;

/* From those of `files` that are of `kind`, or NULL. They are in order of time, and outlive it. */
struct announcements *announcements_new(struct jit_source *files, size_t count,
                                        enum bundle_file_kind kind);
void announcements_free(struct announcements *announcements);

/* Samples in code that is yet to be announced show how late its runtime is. Any thread may call. */
bool announcements_need_samples(const struct announcements *announcements);
void announcements_see_sample(struct announcements *announcements, uint64_t time_ns,
                              uint64_t address);

/* Stands for one of several functions. */
extern const struct jit_placement ambiguous_placement;

struct announced {
    const struct jit_placement *placement; /* NULL if the files say nothing of the address */
    bool only_later;                       /* they had said nothing of it by then */
};

/* Narrows `holds` to the times with the same answer. */
struct announced announcements_find(const struct announcements *announcements, uint64_t time_ns,
                                    uint64_t address, struct jit_period *holds);
