/*
 * The live processes of a target, and the CPU time that the kernel has charged to all of them,
 * those that have exited included.
 */
#pragma once

#include "format/support/hash.h"
#include "record/target/process_table.h"

struct family_member {
    struct process_stat stat; /* as last read */
    /* Counted already for descendants that are gone, and due to show in `stat.children`. */
    struct cpu_time owed, owed_earlier;
    bool gone;
};

/* A zeroed family is empty. */
struct family {
    ARRAY(struct family_member) members; /* a parent comes before its children */
    struct id_map by_pid;                /* 1 + the index */
    struct cpu_time charged;
};

void family_free(struct family *family);

bool family_has(const struct family *family, const struct process_stat *process);
/* Adds those of `table` that it lacks, and charges all that they have used so far. */
void family_add(struct family *family, const struct process_stat *table, size_t count);
/* Adds the process, and those between, if /proc shows that it descends from a member. */
bool family_adopt_descendant(struct family *family, const struct process_stat *process);
/* Searches all of /proc for descendants. */
void family_adopt_all(struct family *family);

/* As proc_read_stat(). */
typedef bool stat_reader(const void *context, uint32_t pid, struct process_stat *stat);

/* Reads every member again, charges what it has used since, and drops those that are gone. */
void family_update(struct family *family, stat_reader *read_stat, const void *context);
