/* Cgroups, in the hierarchy that perf events follow. */
#pragma once

#include "record/target/proc.h"

/* A zeroed cgroup is none. */
struct cgroup {
    char *folder;
    char *path; /* as /proc/PID/cgroup spells it */
    int fd;
};

/* `name` is a folder, or a path within the hierarchy. */
bool cgroup_open(struct cgroup *cgroup, const char *name, struct error *err);
/* Into a zeroed `copy`. */
void cgroup_copy(const struct cgroup *cgroup, struct cgroup *copy);
void cgroup_close(struct cgroup *cgroup);

bool cgroup_exists(const struct cgroup *cgroup);

/* Appends to either or both the processes and the ids of a cgroup and of all below it. */
void cgroup_list(const struct cgroup *cgroup, u32_array *pids, struct tape_snapshot *ids);

/* Fails in a hierarchy of the first version, which keeps no such count beside perf events. */
bool cgroup_read_cpu_time(const struct cgroup *cgroup, struct cpu_time *time);
