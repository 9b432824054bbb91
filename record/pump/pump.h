/*
 * Copies records from the rings to an output, in rounds, and never waits. On the way it only drops
 * bytes: all that tells of other processes, the unused tail of a stack copy, and what the mask
 * does.
 */
#pragma once

#include "record/mask/address_spaces.h"
#include "record/pump/hooks.h"
#include "record/pump/pid_filter.h"
#include "record/pump/ring.h"

struct pump;

/*
 * Leaves out records from before `header->start_ns`, and those that `filter`, if any, does not
 * admit. Keeps `spaces`, which only masked events need, and the counts and gaps of `totals` up to
 * date. All four outlive the pump.
 */
struct pump *pump_new(const struct tape_header *header, struct pid_filter *filter,
                      struct address_spaces *spaces, struct tape_totals *totals,
                      const struct pump_hooks *hooks);
void pump_free(struct pump *pump);

void pump_add_cpu(struct pump *pump, struct ring samples, struct ring side_band);
/* Call it when the header has gained ids, before their records reach a ring. */
void pump_learn_ids(struct pump *pump);
/* The event with this id writes no samples, but the frames of interpreters. See frame_joiner.h. */
void pump_take_frames_from(struct pump *pump, uint64_t id);
/* Side-band is missing from that time until now, for a cause that no ring shows. */
void pump_note_gap(struct pump *pump, uint64_t from_ns);

struct pump_outcome {
    bool blocked;           /* the output is full, and records were left in their rings */
    bool filter_is_current; /* it knows every FORK from before the round */
    bool gap_ended;         /* a snapshot would now make up for lost side-band */
    bool needs_table;       /* nothing moves until pump_resume_round() */
    bool had_side_band;
    bool side_band_busy; /* at this rate, its rings would fill in a few more rounds */
};

struct pump_outcome pump_round(struct pump *pump);
/*
 * After lost side-band, the filter must learn from /proc who is still a member. `table` is from a
 * process_table_read() that began after the round that needed it.
 */
struct pump_outcome pump_resume_round(struct pump *pump, process_stat_array *table);

/*
 * Between rounds: filters, masks and copies a sample that the recorder made, in the layout of one
 * of its events; or with the id 0, a record of frames for the next. False if the output has no room
 * for it.
 */
bool pump_put_sample(struct pump *pump, const struct kernel_record *record);

/*
 * The kernel reports a loss only before the ring's next record. This says if a loss on the CPU
 * that was added as number `index` may still be unreported.
 */
bool pump_may_miss_loss(const struct pump *pump, size_t index, enum tape_kind kind);
/*
 * At the end, raises the totals to the kernel's own counts of all that was lost. At high rates
 * those include samples that it skipped while every ring had room: it returns their number instead.
 */
uint64_t pump_settle_losses(struct pump *pump, uint64_t samples_lost, uint64_t side_band_lost);
