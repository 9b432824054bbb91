/* Who begot whom among the recent processes. It is a cache: a pid may take another's slot. */
#pragma once

#include "record/bundle/opener/locate.h"

enum { LINEAGE_SLOTS = 4096 };

struct lineage {
    uint32_t pid, parent_pid;
    uint64_t born_ns; /* of its last fork or exec, or 0 if that was not seen */
    bool
        generates_code; /* that was passed on; a runtime may map code thousands of times a second */
};

/* A zeroed one knows nobody. */
struct lineages {
    struct lineage slots[LINEAGE_SLOTS];
};

struct lineage *lineage_of(struct lineages *lineages, uint32_t pid);
/* Fills in the ancestors of `family[0]`, as far as they are known. */
void lineage_trace(const struct lineages *lineages, uint32_t family[FAMILY_SIZE]);
