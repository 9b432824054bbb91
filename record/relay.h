/*
 * Carries records from the rings, and entries from /proc, to the writer and the bundle. It joins
 * the pump to the snapshotter, and is the last check that an entry is of the target.
 */
#pragma once

#include "record/bundle/manager.h"
#include "record/pump/pump.h"
#include "record/runtime/session.h"
#include "record/snapshot/proc_scan.h"
#include "record/snapshot/snapshotter.h"

struct relay {
    struct writer *writer;
    struct bundle_manager *bundle;    /* the caller's, from before the first round */
    struct runtime_session *runtimes; /* the caller's too, or NULL */
    struct pid_filter *filter;
    struct address_spaces *spaces; /* NULL unless samples are masked */
    struct pump *pump;
    struct table_scan *scan; /* while a round waits for it */
    struct read_schedule *schedule;
    struct snapshotter *snapshotter;
    struct tape_totals *totals;
    struct snapshot_status snapshots; /* as of the entries that have been checked */
    struct snapshot_status taken;     /* as of the unchecked ones */
    struct tape_snapshot unchecked;   /* they wait for the filter to catch up */
    struct tape_snapshot checked;
    uint64_t round_ns;
    uint64_t last_mapping_ns; /* when the target last mapped code */
    bool holds_entries;       /* in `checked`, for the caller's cut */
};

/*
 * Call it once side-band flows, just before samples do. It lists the target's processes, reads
 * where they have code, and starts to count CPU time. The zeroed `relay` needs relay_close() even
 * after a failure.
 */
bool relay_open(struct relay *relay, const struct target *target, const struct tape_header *header,
                struct tape_totals *totals, struct writer *writer,
                struct snapshot_settings snapshots, struct error *err);
void relay_close(struct relay *relay);

/* One round of the pump, and all that follows from it. If it `needs_table`, call again soon. */
struct pump_outcome relay_round(struct relay *relay);
/* Empties the rings at the end. This alone may wait for /proc, and not for long. */
void relay_drain(struct relay *relay);
/* Writes the entries that are checked, unless they are held. */
void relay_write_entries(struct relay *relay);

/* Runs a round first, so as to miss no child. Returns what `snapshots.done` will reach. */
uint64_t relay_ask_for_snapshot(struct relay *relay, enum snapshot_cause cause);
