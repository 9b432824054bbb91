/*
 * The thread that puts into the tape what gives names: parts of each mapped file, kernel symbols
 * and JIT files. It is told of things one way. Only bundler_finish() waits, and not for long.
 *
 * Every function accepts a NULL bundler, which is what `--bundle none` has.
 */
#pragma once

#include "format/kernel_record.h"
#include "record/output/writer.h"

enum bundle_level { BUNDLE_LEVEL_NONE, BUNDLE_LEVEL_SYMBOLS, BUNDLE_LEVEL_FULL };

struct bundler_settings {
    enum bundle_level level; /* not BUNDLE_LEVEL_NONE */
    bool ask_jvms;           /* --jvm */
};

struct bundler;

/*
 * Call it after writer_start(), with signals blocked. `writer` and `console` outlive the bundler.
 * It has child processes of its own, so wait for other children by their pid.
 */
struct bundler *bundler_start(const struct bundler_settings *settings, struct writer *writer,
                              const struct console *console, struct error *err);

/* Any thread may call these three. They copy what they need, and only of the target. */

/* A side-band record. MMAP2, exec and the FORK of a process count, and the rest is ignored. */
void bundler_see_record(struct bundler *bundler, const struct kernel_record *record,
                        uint64_t time_ns);
/* A sample. One that was taken in user mode costs a comparison. */
void bundler_see_sample(struct bundler *bundler, const struct tape_event *event,
                        const struct kernel_record *record);
/* A sample's ip and call chain, which may be empty. From the pump's thread; it takes no lock. */
void bundler_see_addresses(struct bundler *bundler, uint64_t ip, struct bytes callchain);
/* A snapshot's entry, or that of a process that moved into the target. */
void bundler_see_process(struct bundler *bundler, const struct tape_process *process);

/*
 * Before writer_cut(), once every entry of the cut's snapshot was seen: asks for all that the
 * ending segment needs to be written, and for files unseen since `snapshot_began_ns` to be
 * forgotten.
 */
void bundler_catch_up(struct bundler *bundler, uint64_t snapshot_began_ns);
/* Whether that is done, or has had its two seconds. Ask again every 10 ms or so. */
bool bundler_caught_up(struct bundler *bundler);

/*
 * After writer_stop(), the last drain and the last snapshot, and before writer_finish(). Writes
 * what it can in 5 s, or in 0.6 s after a stop signal, not counting waits for the output; lists the
 * rest as left out; and frees the bundler.
 */
void bundler_finish(struct bundler *bundler, bool signalled);

/* For tape_header.vdso_build_id, with or without a bundler. */
struct build_id own_vdso_build_id(void);
