#include "record/bundle/inbox/lineage.h"

struct lineage *lineage_of(struct lineages *lineages, uint32_t pid)
{
    struct lineage *lineage = &lineages->slots[pid % LINEAGE_SLOTS];

    if (lineage->pid != pid)
        *lineage = (struct lineage){.pid = pid};
    return lineage;
}

void lineage_trace(const struct lineages *lineages, uint32_t family[FAMILY_SIZE])
{
    for (size_t i = 1; i < FAMILY_SIZE; i++) {
        const struct lineage *child = &lineages->slots[family[i - 1] % LINEAGE_SLOTS];

        family[i] = child->pid == family[i - 1] ? child->parent_pid : 0;
    }
}
