/*
 * Whether a pid belonged to the target at a time. A FORK gives the child's pid its parent's
 * standing from then on, and nothing else ends a membership. FORKs may come in any order.
 */
#pragma once

#include "record/target/process_table.h"

struct pid_filter;

struct pid_filter *pid_filter_new(void);
void pid_filter_free(struct pid_filter *filter);

/* A member from before any FORK that will be noted. */
void pid_filter_add(struct pid_filter *filter, uint32_t pid);
/* A member from its next exec. */
void pid_filter_await_exec(struct pid_filter *filter, uint32_t pid);

void pid_filter_note_fork(struct pid_filter *filter, uint32_t pid, uint32_t parent_pid,
                          uint64_t time_ns);
void pid_filter_note_exec(struct pid_filter *filter, uint32_t pid, uint64_t time_ns);
/* Works in what was noted. Until then, answers are as before. */
void pid_filter_judge(struct pid_filter *filter);

/*
 * FORKs since `from_ns` may be missing, so any member's pid may have passed to a stranger. From
 * then on, keeps only what `table` vouches for. It lists all processes, was read after the last
 * FORK was noted, and is cut down to the members.
 */
void pid_filter_doubt(struct pid_filter *filter, uint64_t from_ns, process_stat_array *table);

bool pid_filter_admits(const struct pid_filter *filter, uint32_t pid, uint64_t time_ns);

/*
 * Call it after each round that copied every ring up to its noted head. The filter then forgets
 * what no later record can ask about.
 */
void pid_filter_settle(struct pid_filter *filter);
/* How many FORKs it has yet to forget. */
size_t pid_filter_backlog(const struct pid_filter *filter);
