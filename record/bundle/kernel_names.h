/* Has the bundler write the kernel's symbols near the addresses that were sampled. */
#pragma once

#include "record/bundle/context/context.h"

/* A zeroed one has written nothing yet. */
struct kernel_names {
    u64_array spots;     /* that wait */
    uint32_t generation; /* of the bundler that has /proc/kallsyms */
    uint64_t modules_hash, modules_checked_ns;
    bool has_failed;
};

/* Takes the new spots of the context's samples. With `completely`, none is left for later. */
void kernel_names_write(struct kernel_names *names, const struct bundle_context *context,
                        bool completely);
void kernel_names_free(struct kernel_names *names);
