/* One recording, from the attach to the last chunk. Its caller's thread is the pump. */
#pragma once

#include "record/attach/sampler.h"
#include "record/settings.h"
#include "record/target/signals.h"

/* What there is to tell of a recording. */
struct recording_summary {
    struct tape_header header;
    struct tape_totals totals;
    struct writer_summary written;
    struct stop stop;
    uint32_t hidden_pid; /* a process whose mappings could not be read, or 0 */
};

struct recorder;

/* Attaches, releases the command, and starts the tape. The arguments outlive the recorder. */
struct recorder *recorder_start(const struct settings *settings, struct target *target,
                                const struct signals *signals, struct writer *writer,
                                struct error *err);
void recorder_free(struct recorder *recorder);

const struct recording_summary *recorder_summary(const struct recorder *recorder);
const struct sampler *recorder_sampler(const struct recorder *recorder);

/* Records until there is a cause to stop, and then takes no more samples. */
void recorder_run(struct recorder *recorder);
/* Completes the tape. Fails if the output has. */
bool recorder_finish(struct recorder *recorder, struct error *err);
