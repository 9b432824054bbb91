/* What is recorded or counted, and when it has ended. */
#pragma once

#include "record/target/cgroup.h"
#include "record/target/command.h"
#include "record/target/process_table.h"

struct target_request {
    u32_array pids;
    bool system_wide;
    const char *cgroup;
    string_array command; /* followed by NULL. Beside another target, it only sets the duration */
    bool whole_arguments; /* of every command line, and not only what names the program */
};

struct target_root {
    uint32_t pid;
    uint64_t start_ticks;
    int pidfd; /* -1 before Linux 5.3 */
};

struct target {
    enum target_kind kind;
    char *name;                      /* the command, the pids or the cgroup */
    ARRAY(struct target_root) roots; /* the pids, or the recorded command */
    struct cgroup cgroup;            /* for the whole system, the root, if it can be found */
    struct command command;          /* held until command_release() */
    int command_pidfd;
    bool whole_arguments;
    int end_fd;                      /* readable when target_has_ended() may have changed */
    uint64_t first_descriptor_limit; /* from before any was opened for it */
};

/* Appends the words of the command that may be recorded, without copying them. */
void target_request_words(const struct target_request *request, string_array *words);

/* See command_fork() for when to call it. `target` needs target_close() even after a failure. */
bool target_open(struct target *target, const struct target_request *request, bool output_to_stderr,
                 struct error *err);
void target_close(struct target *target);

static inline bool target_is_processes(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_PIDS;
}

/* Of such a target: fills the empty `table` with the roots and their descendants of now. */
void target_list_processes(const struct target *target, process_stat_array *table);

/*
 * Whether the command or all the pids have exited, or the cgroup is gone. Ask when `end_fd` is
 * readable, and a few times a second: not every end can be waited for.
 */
bool target_has_ended(struct target *target);
