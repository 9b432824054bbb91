/*
 * All between the pump and the disk: a bounded queue, and a thread that packs chunks and writes
 * them. Only writer_bundle() and writer_finish() ever wait for the output.
 *
 * Any thread may call writer_header(), writer_snapshot() and the writer_bundle functions, from
 * writer_start() until writer_finish(). The rest belong to the pump's thread.
 */
#pragma once

#include "format/support/console.h"
#include "format/tape.h"

/* The output's options, as the user gave them; 0 or NULL for those not given. */
struct output_settings {
    const char *path; /* "-" is standard output */
    const char *session_dir;
    bool append;
    uint64_t keep_last_ns;
    uint64_t rotate_ns;
    uint64_t keep_files;
    uint64_t max_bytes;
};

struct writer;

/*
 * Checks the settings, and that the output can be written, but changes no existing file. The caller
 * ignores SIGPIPE and SIGXFSZ. `console` must outlive the writer.
 */
struct writer *writer_open(const struct output_settings *settings, const struct console *console,
                           struct error *err);
/* The run has really started: makes way for the tape, and opens its first segment. */
bool writer_start(struct writer *writer, const struct tape_header *header, struct error *err);
/* Safe at any stage, also after writer_finish() gave up. */
void writer_free(struct writer *writer);

/* For people: "data.zst", "standard output" or "data-HOST-*.zst". */
const char *writer_destination(const struct writer *writer);

/*
 * Room for one kernel record of at most `size` bytes, aligned to 8, in TAPE_SIDE_BAND or
 * TAPE_SAMPLES. NULL if the queue is full: leave the record in its ring, put losses down to the
 * output, and wait for writer_event_fd(). Side-band has room of its own. Copy the side-band of a
 * round before its samples.
 */
void *writer_reserve(struct writer *writer, enum tape_kind kind, size_t size);
/* Keeps the record that was last reserved, at the size that its own header now gives. */
void writer_commit(struct writer *writer, enum tape_kind kind, uint64_t time_ns);

/* A later header of the same segment, with more ids. */
void writer_header(struct writer *writer, const struct tape_header *header);
/* Of any size: the first snapshot, the last one, or single processes in between. */
void writer_snapshot(struct writer *writer, const struct tape_snapshot *snapshot);

/*
 * By this time, drain the rings and call writer_totals(), which sends all that is queued on its
 * way. That is what keeps the cost of `kill -9` under a second.
 */
uint64_t writer_deadline_ns(const struct writer *writer);
/*
 * Here and below, `totals` count from the RECORDING's start, and the writer works out each
 * segment's share. It fills in samples_kept, closed, chunk_counts, first_sample_chunk and
 * kept_from_ns. Gaps that ended before the last cut may be left out.
 */
void writer_totals(struct writer *writer, const struct tape_totals *totals);

enum writer_request {
    WRITER_GO_ON,
    WRITER_CUT,    /* given once for each cut: take a snapshot now, then call writer_cut() */
    WRITER_FULL,   /* --max-size is reached: stop in good order */
    WRITER_FAILED, /* stop, and leave a command running; writer_finish() gives the cause */
};

/* Readable when the queue has room again, or there may be a request. */
int writer_event_fd(const struct writer *writer);
/* Call it after each round. It is cheap, and it clears writer_event_fd(). */
enum writer_request writer_poll(struct writer *writer);
/* For SIGUSR2: soon asks for a cut, which ends a rotated file or saves a flight recorder's. */
void writer_request_file(struct writer *writer);

/*
 * Ends the segment and opens the next; `snapshot` goes into both, and so does all side-band from
 * a second before WRITER_CUT. Pumping may go on while the snapshot is taken. Before this call, let
 * the bundle catch up, and then drain the rings once more. `header` has a fresh segment_start_ns.
 */
void writer_cut(struct writer *writer, const struct tape_snapshot *snapshot,
                const struct tape_totals *totals, const struct tape_header *header);

/* The number of the segment that records now go to. */
uint32_t writer_segment(const struct writer *writer);
/* The id in the headers of this recording's chunks. */
uint64_t writer_recording_id(const struct writer *writer);
/*
 * Takes one packed bundle chunk of a few MiB at most, and waits while the output is behind. It is
 * repeated in each later file until its `group`, such as a bundle_file's id, is forgotten; group 0
 * never is. False if the output has failed, or has no room left for bundles.
 */
bool writer_bundle(struct writer *writer, uint32_t group, struct bytes chunk);
/* No sample from now on needs `group`. Files that hold earlier samples still get it. */
void writer_bundle_forget(struct writer *writer, uint32_t group);
/* How many more packed bytes writer_bundle() would take now. */
uint64_t writer_bundle_room(struct writer *writer);

/*
 * Call it once the events are off, before the last drain and before waiting for the bundle. From
 * here writer_reserve() always has room, and whoever waits for the output reads `signal_fd`, a
 * non-blocking signalfd or -1. After a stop signal (`signalled`: one has come already) waiting ends
 * at 10 s without progress, or at a second signal.
 */
void writer_stop(struct writer *writer, int signal_fd, bool signalled);

struct writer_summary {
    uint64_t samples; /* that reached the output; for a flight recorder, its last file */
    uint64_t bytes;
    uint64_t files;
    /* These last until writer_free(). */
    const char *path; /* of the last file, or NULL for a stream */
    const char *stem; /* how the names of rotated files start, or NULL */
};

/* Closes the last segment, and waits until all is written. Fills in `summary` even on failure. */
bool writer_finish(struct writer *writer, const struct tape_totals *totals,
                   struct writer_summary *summary, struct error *err);
