/*
 * The thread that has put into the tape what gives names: parts of each mapped file, kernel symbols
 * and JIT files. It decides what is wanted; the opener opens it, and the confined bundler reads it.
 *
 * This is all that rec's core knows of the bundle. It tells of things one way. Only
 * bundle_manager_finish() waits, and not for long.
 */
#pragma once

#include "format/kernel_record.h"
#include "record/bundle/context/bundle_settings.h"
#include "record/output/writer.h"

struct bundle_manager;

/*
 * Call it after writer_start(), with signals blocked. `writer` and `console` outlive the manager.
 * It has child processes of its own, so wait for other children by their pid.
 */
struct bundle_manager *bundle_manager_start(const struct bundle_settings *settings,
                                            struct writer *writer, const struct console *console,
                                            struct error *err);

/* The pump's thread calls these three, only for the target. They copy what they need. */

/* A side-band record. MMAP2, exec and the FORK of a process count, and the rest is ignored. */
void bundle_manager_see_record(struct bundle_manager *manager, const struct kernel_record *record,
                               uint64_t time_ns);
/* It takes no lock. */
void bundle_manager_see_sample(struct bundle_manager *manager, const struct kernel_sample *sample);
/* A snapshot's entry, or that of a process that moved into the target. */
void bundle_manager_see_process(struct bundle_manager *manager, const struct tape_process *process);

/*
 * Before writer_cut(), once every entry of the cut's snapshot was seen: asks for all that the
 * ending segment needs to be written, and for files unseen since `snapshot_began_ns` to be
 * forgotten.
 */
void bundle_manager_catch_up(struct bundle_manager *manager, uint64_t snapshot_began_ns);
/* Whether that is done, or has had its two seconds. Ask again every 10 ms or so. */
bool bundle_manager_caught_up(struct bundle_manager *manager);

/*
 * After writer_stop(), the last drain and the last snapshot, and before writer_finish(). Writes
 * what it can in 5 s, or in 0.6 s after a stop signal, not counting waits for the output; lists the
 * rest as left out; and frees the manager, which may be NULL.
 */
void bundle_manager_finish(struct bundle_manager *manager, bool signalled);
