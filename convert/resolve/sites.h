/* What lay at an address when a sample was taken, with a cache. One for each thread. */
#pragma once

#include "convert/resolve/indexed_recording.h"
#include "convert/resolve/location_tree.h"
#include "convert/unwind/unwind.h"

/* The process that was sampled, and when. */
struct moment {
    const struct indexed_recording *indexed;
    const struct process_code *extras; /* NULL if the process is unknown */
    uint32_t space;
    bool in_exec; /* its user registers are still the last program's */
    uint64_t era; /* a hash of all that decides what lies at an address, but for a JIT's changes */
    uint64_t time_ns;
};

/* `task` is what the recording's timeline has at that time. */
struct moment moment_of(const struct indexed_recording *indexed, const struct task *task,
                        uint64_t time_ns);

struct sites {
    struct code_finder finder; /* for `moment`. Its locations are rows of `tree` */
    struct moment moment;
    const struct modules *modules;
    struct location_tree *tree;
    struct cached_site *cache;
};

void sites_init(struct sites *sites, const struct modules *modules, struct location_tree *tree);
void sites_free(struct sites *sites);
