/* A set of pids, in a bounded size however many come and go. */
#pragma once

#include "record/target/proc.h"

/* A zeroed set is empty. Pages that no pid touches take no memory. */
struct pid_set {
    uint64_t words[PID_LIMIT / 64];
};

static inline bool pid_set_has(const struct pid_set *set, uint32_t pid)
{
    return pid < PID_LIMIT && (set->words[pid / 64] >> (pid % 64) & 1);
}

static inline void pid_set_put(struct pid_set *set, uint32_t pid, bool present)
{
    if (pid < PID_LIMIT && pid_set_has(set, pid) != present)
        set->words[pid / 64] ^= UINT64_C(1) << (pid % 64);
}

/* Appends them in order. */
static inline void pid_set_list(const struct pid_set *set, u32_array *pids)
{
    for (uint32_t i = 0; i < COUNT_OF(set->words); i++)
        for (uint64_t word = set->words[i]; word; word &= word - 1)
            array_push(pids, i * 64 + (uint32_t)__builtin_ctzll(word));
}
