/* Runs conv on a made-up tape, and reads the profile back. */
#pragma once

#include "format/profile_file.h"
#include "tests/unit/convert/made_tape.h"

struct converted_sample {
    uint64_t time_ns; /* on the tape's clock, for a recording that starts at 1 */
    uint64_t cpu, weight, state;
    const struct profile_process *process;
    const struct profile_thread *thread;
    const char *event;
    const char *symbol; /* of the leaf */
    size_t depth;
    uint32_t stack;
};

struct converted {
    struct profile profile;
    const struct profile_health *health;    /* of the first recording */
    ARRAY(struct converted_sample) samples; /* by time */
};

/* Writes the tape's chunks to made.zst, and drops them. */
void save_tape(struct made_tape *tape);
/* Converts made.zst to made.profile. Its messages go to conv.log. */
struct converted convert_saved(unsigned jobs);
/* Both steps, and frees the tape. */
struct converted convert_made(struct made_tape *tape);
void converted_free(struct converted *converted);
