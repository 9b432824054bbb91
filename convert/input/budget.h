/* The memory that a recording may make conv take, so that a small file cannot ask for all of it. */
#pragma once

#include "convert/timeline/history.h"

/* For the headers, snapshots and side-band that are stored in `file_bytes`. */
size_t budget_for_recording(uint64_t file_bytes);

/* Pays for a record that was read, and for the files that it added to the history. */
bool budget_spend_on_record(size_t *budget_bytes, const struct kernel_record *record,
                            size_t new_files, struct error *err);

/* Gives what is left to the timeline that will be built from `history`. */
void budget_pass_on(size_t budget_bytes, struct history *history);
