#include "record/runtime/head_start.h"

#include <poll.h>

#include "format/proc_maps.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "record/runtime/asker.h"
#include "record/snapshot/proc_scan.h"

#define PATIENCE_NS (3 * NS_PER_S)

enum { MAX_ASKED = 64, POLL_MS = 2 };

typedef ARRAY(struct asker) asker_array;

static void list_pids(const struct target *target, u32_array *pids)
{
    process_stat_array members = {0};

    if (target->kind == TARGET_SYSTEM)
        proc_list_processes(pids);
    else if (target->kind == TARGET_CGROUP)
        cgroup_list(&target->cgroup, pids, NULL);
    else if (target->kind == TARGET_PIDS)
        target_list_processes(target, &members);
    array_each (member, &members)
        array_push(pids, member->pid);
    array_free(&members);
}

/* NULL also if the process has answered already, with a jitdump. */
static const struct known_runtime *runtime_to_ask(const struct tape_process *process)
{
    const struct known_runtime *found = NULL;

    array_each (mapping, &process->mappings) {
        const struct known_runtime *runtime = known_runtime_mapping(path_base_name(mapping->path));

        if (path_is_jitdump(mapping->path))
            return NULL;
        found = runtime && runtime->needs_head_start ? runtime : found;
    }
    return found;
}

static void start_asking(const struct tape_snapshot *readings, asker_array *askers)
{
    array_each (process, &readings->processes) {
        const struct known_runtime *runtime = runtime_to_ask(process);
        struct process_stat stat;

        if (!runtime || askers->count == MAX_ASKED || !proc_read_stat(process->pid, &stat))
            continue;

        struct asker *asker = array_add(askers);

        asker_init(asker, runtime, process->pid, stat.start_ticks, stat.started_ns);
        if (asker_is_due(asker))
            asker_ask(asker, false, now_ns());
    }
}

void head_start_give(const struct target *target, int stop_fd)
{
    struct pollfd stop = {stop_fd, POLLIN};
    struct tape_snapshot readings = {0};
    asker_array askers = {0};
    u32_array pids = {0};

    list_pids(target, &pids);
    if (pids.count)
        proc_scan_mappings(&pids, &readings);
    start_asking(&readings, &askers);

    uint64_t deadline_ns = now_ns() + PATIENCE_NS;

    array_each (asker, &askers) {
        while (asker_is_asking(asker) && !asker_has_answer(asker) && now_ns() < deadline_ns &&
               poll(&stop, 1, POLL_MS) <= 0)
            continue;
        asker_end(asker);
    }
    array_free(&askers);
    array_free(&pids);
    wire_free(&tape_snapshot_schema, &readings);
}
