/*
 * Readings of /proc that the pump needs sooner than the snapshotter could give them. Any read may
 * block for as long as a process's memory does, so each scan has a thread of its own.
 */
#pragma once

#include "record/target/process_table.h"

/* Appends the mappings of those processes to `readings`. Gives up at one that does not answer. */
void proc_scan_mappings(const u32_array *pids, struct tape_snapshot *readings);

struct table_scan;

/* Begins a process_table_read(). */
struct table_scan *table_scan_start(void) NEVER_NULL;
/* If it is done, or gets done within `wait_ns`, moves the result to `table` and frees the scan. */
bool table_scan_finish(struct table_scan *scan, uint64_t wait_ns, process_stat_array *table);
