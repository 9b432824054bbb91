/*
 * Where each process had code, for as far back as samples may still come. It follows the side-band
 * and readings of /proc: a child inherits its parent's ranges, and an exec empties them. The kernel
 * writes no record of munmap or mremap, so only a reading removes a range or finds one that moved.
 */
#pragma once

#include "format/kernel_record.h"
#include "record/mask/code_ranges.h"

struct address_spaces;

struct address_spaces *address_spaces_new(void) NEVER_NULL;
void address_spaces_free(struct address_spaces *spaces);

/* These three may come in any order of time, and take effect at address_spaces_advance(). */
void address_spaces_see_record(struct address_spaces *spaces, const struct kernel_record *record,
                               uint64_t time_ns);
void address_spaces_see_reading(struct address_spaces *spaces, const struct tape_process *process);
/* Pointers into this range pass the mask too, until the next exec. */
void address_spaces_allow(struct address_spaces *spaces, uint32_t pid, uint64_t time_ns,
                          uint64_t start, uint64_t size);

/*
 * Side-band from before this time may be missing. Each process is in doubt until it is read again.
 */
void address_spaces_doubt(struct address_spaces *spaces, uint64_t until_ns);

/* Works in all up to `time_ns`. Every record that was in a ring by then must have been seen. */
void address_spaces_advance(struct address_spaces *spaces, uint64_t time_ns);

struct code_of_process {
    const struct code_ranges *ranges; /* until the next call of any of these functions */
    bool in_doubt;                    /* there may be more */
};

/*
 * The code of a process at the time of a sample. `running_at`, unless it is 0, is an address that
 * the process was executing: if no range has it, they are in doubt.
 */
struct code_of_process address_spaces_find(struct address_spaces *spaces, uint32_t pid,
                                           uint64_t time_ns, uint64_t running_at);

/* Moves to `pids` the processes that were found in doubt, and should be read from /proc. */
void address_spaces_take_doubted(struct address_spaces *spaces, u32_array *pids);

/*
 * Call it once all samples have been masked that were in a ring before the time of the last
 * advance. Forgets the programs and processes that no later sample can be of.
 */
void address_spaces_settle(struct address_spaces *spaces, bool (*process_exists)(uint32_t pid));
/* How many address spaces have begun since then. */
size_t address_spaces_backlog(const struct address_spaces *spaces);
