/*
 * Resolves a recording's batches on all cores. Their results join the profile in the order of the
 * batches, so the profile is the same, byte for byte, for any number of jobs.
 */
#pragma once

#include "convert/assemble/assembly.h"
#include "convert/unwind/unwind.h"

struct second_pass {
    struct assembly *assembly;
    const struct modules *modules;
    struct unwind_tables *tables;
    size_t jobs;
    const struct console *console;
    uint64_t bytes_done, bytes_in_all; /* of all recordings' batches, for the progress bar */
};

bool second_pass_run(struct second_pass *pass, const struct indexed_recording *indexed,
                     struct error *err);
