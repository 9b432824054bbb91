/*
 * Which files the tape last showed in each process, and where. A process whose maps are read again
 * needs another entry only if that has changed.
 */
#pragma once

#include "format/tape.h"

/* Processes whose pids share a slot push each other out, which only costs an entry. */
enum { SHOWN_FILES_SLOTS = 4096 };

/* A zeroed one knows nothing. */
struct shown_files {
    struct shown_process {
        uint32_t pid;
        uint64_t digest;
        uint64_t seen_ns; /* `before_ns` of the last reading that showed them */
    } slots[SHOWN_FILES_SLOTS];
};

/* Whether the reading shows what its last entry did. */
bool shown_files_confirm(struct shown_files *shown, const struct tape_process *reading);

/* Notes an entry that goes to the tape, and sets its `unchanged_until_ns`. */
void shown_files_replace(struct shown_files *shown, struct tape_process *entry);
