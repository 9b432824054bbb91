/* The table in which perf gives, by path, the build ids of the files that had samples. */
#pragma once

#include "convert/input/recording.h"

struct perf_build_id {
    struct build_id id;
    uint64_t inode;
    bool ambiguous; /* the path stood for several files */
};

/* A zeroed table is empty. */
struct perf_build_ids {
    struct interner paths;
    ARRAY(struct perf_build_id) by_path;
    struct build_id kernel;
};

void perf_build_ids_add(struct perf_build_ids *table, const struct kernel_record *entry);
/* Gives the ids to the header, and to the mappings that have none. */
void perf_build_ids_apply(struct perf_build_ids *table, struct recording *recording);
void perf_build_ids_free(struct perf_build_ids *table);
