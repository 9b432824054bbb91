/* All processes at one moment, and who descends from whom. */
#pragma once

#include "record/target/proc.h"

typedef ARRAY(struct process_stat) process_stat_array;

/* Appends every process, in order of pid. */
void process_table_read(process_stat_array *table);

/* Cuts such a table down to the processes that `is_root` picks, and their descendants. */
void process_table_keep_families(process_stat_array *table,
                                 bool (*is_root)(const void *context, const struct process_stat *),
                                 const void *context);
