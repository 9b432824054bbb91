#include "record/bundle/inbox/inbox.h"

#include <pthread.h>

#include "format/proc_maps.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "record/bundle/inbox/lineage.h"
#include "record/runtime/interface/runtime.h"

enum { MAX_NOTICES = 16384, MAX_PATH_BYTES = 2 << 20 };

struct inbox {
    pthread_mutex_t lock;
    struct notice *ring[MAX_NOTICES];
    size_t first, count, path_bytes;
    struct id_map slot_by_file; /* plus 1 */
    uint64_t dropped_mappings;
    struct lineages lineages;
};

void notice_free(struct notice *notice)
{
    if (notice)
        free(notice->mapped.mapping.path);
    free(notice);
}

bool notice_is_about(const struct notice *notice, const struct process_stat *stat)
{
    uint32_t parent = notice->mapped.family[1];

    /* Start times are too coarse to settle it within the first tick. */
    return stat->started_ns + PROC_TICK_NS < notice->mapped.time_ns ||
           (stat->started_ns <= notice->mapped.time_ns && (!parent || parent == stat->parent_pid));
}

struct inbox *inbox_new(void)
{
    struct inbox *inbox = NEW(struct inbox);

    pthread_mutex_init(&inbox->lock, NULL);
    return inbox;
}

void inbox_free(struct inbox *inbox)
{
    if (!inbox)
        return;
    while (inbox->count)
        notice_free(inbox_take(inbox));
    id_map_free(&inbox->slot_by_file);
    pthread_mutex_destroy(&inbox->lock);
    free(inbox);
}

static uint64_t file_key(const struct tape_mapping *mapping)
{
    return hash_pair(hash_bytes(string_bytes(mapping->path)),
                     hash_pair(mapping_identity(mapping), mapping->file_offset));
}

/* Of two processes that map one file, the later is likelier to be still there. */
static bool merge(struct inbox *inbox, const struct notice *notice)
{
    uint32_t slot = id_map_get(&inbox->slot_by_file, file_key(&notice->mapped.mapping), 0);

    if (!slot)
        return false;

    struct notice *earlier = inbox->ring[slot - 1];
    char *path = earlier->mapped.mapping.path;

    if (earlier->mapped.time_ns < notice->mapped.time_ns) {
        *earlier = *notice;
        earlier->mapped.mapping.path = path;
    }
    return true;
}

static bool put(struct inbox *inbox, enum notice_kind kind, const struct mapped *mapped)
{
    struct notice notice = {kind, *mapped};
    const char *path = or_empty(mapped->mapping.path);
    bool is_birth = kind == NOTICE_FORK || kind == NOTICE_EXEC;
    size_t slot = (inbox->first + inbox->count) % MAX_NOTICES;

    notice.born_ns = lineage_of(&inbox->lineages, mapped->family[0])->born_ns;
    lineage_trace(&inbox->lineages, notice.mapped.family);
    if (kind == NOTICE_FILE && merge(inbox, &notice))
        return true;
    if (inbox->count >= (is_birth ? MAX_NOTICES / 4 : MAX_NOTICES) ||
        inbox->path_bytes > MAX_PATH_BYTES) {
        inbox->dropped_mappings += !is_birth;
        return false;
    }
    if (kind == NOTICE_FILE)
        id_map_set(&inbox->slot_by_file, file_key(&mapped->mapping), 0, (uint32_t)slot + 1);
    notice.mapped.mapping.path = string_copy(path);
    inbox->ring[slot] = memory_copy(&notice, sizeof notice);
    inbox->path_bytes += strlen(path);
    inbox->count++;
    return true;
}

static bool is_anonymous(const char *path)
{
    return starts_with(path, "//") || starts_with(path, "[anon") || starts_with(path, "/SYSV") ||
           starts_with(path, "/dev/zero") || starts_with(path, "/anon_hugepage") ||
           same_string(path, "[heap]");
}

static void put_mapping(struct inbox *inbox, const struct mapped *mapped)
{
    const char *path = mapped->mapping.path, *name = path_base_name(path);
    struct lineage *lineage = lineage_of(&inbox->lineages, mapped->family[0]);

    if (is_anonymous(path) || starts_with(path, "/memfd:") || starts_with(path, "/dev/shm/"))
        lineage->generates_code =
            lineage->generates_code || put(inbox, NOTICE_GENERATED_CODE, mapped);
    if (known_runtime_mapping(name))
        put(inbox, NOTICE_RUNTIME, mapped);
    if (same_string(path, "[vdso]") && mapped->mapping.start <= UINT32_MAX)
        put(inbox, NOTICE_VDSO, mapped);
    else if (path_is_jitdump(path))
        put(inbox, NOTICE_JITDUMP, mapped);
    else if (path[0] == '/' && !is_anonymous(path))
        put(inbox, NOTICE_FILE, mapped);
}

static void put_birth(struct inbox *inbox, enum notice_kind kind, uint32_t pid, uint32_t parent_pid,
                      uint64_t time_ns)
{
    struct lineage *lineage = lineage_of(&inbox->lineages, pid);

    /* Records of different CPUs may come in the wrong order. */
    lineage->born_ns = MAX(lineage->born_ns, time_ns);
    lineage->parent_pid = parent_pid ?: lineage->parent_pid;
    lineage->generates_code = false;
    put(inbox, kind, &(struct mapped){.time_ns = time_ns, .family = {pid}});
}

static bool lock_and_tell_if_empty(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    return inbox->count == 0;
}

static bool unlock_and_tell_if_filled(struct inbox *inbox, bool was_empty)
{
    bool filled = was_empty && inbox->count;

    pthread_mutex_unlock(&inbox->lock);
    return filled;
}

static bool is_visible(uint32_t pid)
{
    return pid && pid < PID_LIMIT;
}

bool inbox_put_record(struct inbox *inbox, const struct kernel_record *record, uint64_t time_ns)
{
    struct kernel_mmap map;
    struct kernel_comm comm;
    struct kernel_task task;
    bool starts_process = record->type == PERF_RECORD_FORK && kernel_task_parse(record, &task) &&
                          task.pid != task.parent_pid && is_visible(task.pid);

    /* Most records are of threads that come and go, and need no lock. */
    if (!starts_process && record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_COMM)
        return false;

    bool was_empty = lock_and_tell_if_empty(inbox);

    if (record->type == PERF_RECORD_MMAP2 && kernel_mmap_parse(record, &map) && map.executable &&
        is_visible(map.pid))
        put_mapping(inbox, &(struct mapped){map.mapping, time_ns, time_ns, {map.pid}});
    if (record->type == PERF_RECORD_COMM && kernel_comm_parse(record, &comm) && comm.exec &&
        is_visible(comm.pid))
        put_birth(inbox, NOTICE_EXEC, comm.pid, 0, time_ns);
    if (starts_process)
        put_birth(inbox, NOTICE_FORK, task.pid, task.parent_pid, time_ns);
    return unlock_and_tell_if_filled(inbox, was_empty);
}

bool inbox_put_process(struct inbox *inbox, const struct tape_process *process)
{
    bool was_empty = lock_and_tell_if_empty(inbox);
    struct lineage *lineage = lineage_of(&inbox->lineages, process->pid);

    lineage->parent_pid = process->parent_pid;
    lineage->generates_code = false;
    array_each (mapping, &process->mappings) {
        struct mapped mapped = {*mapping, process->after_ns, process->started_ns, {process->pid}};

        if (mapping->is_copy)
            mapped.mapping.file_offset = 0;
        put_mapping(inbox, &mapped);
    }
    return unlock_and_tell_if_filled(inbox, was_empty);
}

struct notice *inbox_take(struct inbox *inbox)
{
    struct notice *notice = NULL;

    if (!lock_and_tell_if_empty(inbox)) {
        notice = inbox->ring[inbox->first];
        inbox->first = (inbox->first + 1) % MAX_NOTICES;
        inbox->count--;
        inbox->path_bytes -= strlen(notice->mapped.mapping.path);
        if (notice->kind == NOTICE_FILE)
            id_map_remove(&inbox->slot_by_file, file_key(&notice->mapped.mapping), 0);
    }
    pthread_mutex_unlock(&inbox->lock);
    return notice;
}

bool inbox_is_empty(struct inbox *inbox)
{
    bool empty = lock_and_tell_if_empty(inbox);

    pthread_mutex_unlock(&inbox->lock);
    return empty;
}

uint64_t inbox_missed_count(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);

    uint64_t count = inbox->dropped_mappings + inbox->slot_by_file.count;

    pthread_mutex_unlock(&inbox->lock);
    return count;
}
