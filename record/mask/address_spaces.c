#include "record/mask/address_spaces.h"

#include "format/mask.h"
#include "format/proc_maps.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"

/* A process that stays in doubt is read ever more seldom. */
#define FIRST_READING_PAUSE_NS (50 * NS_PER_MS)
#define MAX_READING_PAUSE_NS (30 * NS_PER_S)

enum {
    /* Twice the kernel's default limit on mappings. Ranges pile up only between readings. */
    MAX_RANGES = 131072,
    MIN_PROCESSES_TO_SWEEP = 64,
};

/* A pid's ranges from some time on. A fork, an exec or a reading begins the next space. */
struct space {
    struct space *earlier;
    uint64_t from_ns;
    uint64_t complete_ns; /* when its ranges were last known to be all; 0 if they are not */
    struct code_ranges code;
};

struct known_process {
    uint32_t pid;
    bool has_ended; /* as of the last sweep */
    struct space *latest;
    uint64_t next_reading_ns, reading_pause_ns;
};

/* In the order in which they take effect at equal times. */
enum change_kind { CHANGE_FORK, CHANGE_EXEC, CHANGE_MAP, CHANGE_HAND, CHANGE_READING };

struct space_change {
    enum change_kind kind;
    uint64_t time_ns;
    uint32_t pid, parent_pid;
    struct code_range mapped;
    struct space *reading;
};

struct address_spaces {
    ARRAY(struct known_process) processes;
    struct id_map index_by_pid; /* plus 1 */
    ARRAY(struct space_change) pending;
    u32_array doubted;
    uint64_t doubt_until_ns;
    uint64_t advanced_ns, last_round_ns, settled_ns; /* no sample from before the last will come */
    size_t backlog;
    size_t living_count, ended_count; /* as of the last sweep */
};

struct address_spaces *address_spaces_new(void)
{
    return NEW(struct address_spaces);
}

static void free_with_earlier(struct space *space)
{
    for (struct space *earlier; space; space = earlier) {
        earlier = space->earlier;
        code_ranges_free(&space->code);
        free(space);
    }
}

void address_spaces_free(struct address_spaces *spaces)
{
    if (!spaces)
        return;
    array_each (process, &spaces->processes)
        free_with_earlier(process->latest);
    array_each (change, &spaces->pending)
        free_with_earlier(change->reading);
    array_free(&spaces->processes);
    array_free(&spaces->pending);
    array_free(&spaces->doubted);
    id_map_free(&spaces->index_by_pid);
    free(spaces);
}

/* Pid 0 stands for many tasks: all that have no pid in the recorder's namespace. */
static bool is_one_process(uint32_t pid)
{
    return pid && pid != UINT32_MAX;
}

static void add_change(struct address_spaces *spaces, struct space_change change)
{
    if (is_one_process(change.pid))
        array_push(&spaces->pending, change);
    else
        free_with_earlier(change.reading);
}

/* Nothing returns to the vsyscall page, and negative numbers would pass for addresses in it. */
static bool is_user_memory(const struct tape_mapping *mapping)
{
    return !((mapping->start | mapping->size) >> 63);
}

static struct code_range range_of(const struct tape_mapping *mapping, uint64_t time_ns)
{
    return (struct code_range){mapping->start, mapping->start + mapping->size, time_ns};
}

/* The range that a runtime hands to the mask by this mapping. Its size is 0 if there is none. */
static struct tape_mapping handed_by(const struct tape_mapping *mapping)
{
    struct tape_mapping handed = {.start = mapping->file_offset, .size = mapping->size};
    bool hands = handed.start >= MIN_HANDED_ADDRESS && is_user_memory(&handed) &&
                 path_is_jitdump(or_empty(mapping->path));

    return hands ? handed : (struct tape_mapping){0};
}

static void see_mapping(struct address_spaces *spaces, uint32_t pid,
                        const struct tape_mapping *mapping, uint64_t time_ns)
{
    struct tape_mapping handed = handed_by(mapping);

    add_change(spaces, (struct space_change){CHANGE_MAP, time_ns, pid,
                                             .mapped = range_of(mapping, time_ns)});
    if (handed.size)
        add_change(spaces, (struct space_change){CHANGE_HAND, time_ns, pid,
                                                 .mapped = range_of(&handed, time_ns)});
}

void address_spaces_see_record(struct address_spaces *spaces, const struct kernel_record *record,
                               uint64_t time_ns)
{
    struct kernel_task task;
    struct kernel_comm comm;
    struct kernel_mmap map;

    if (record->type == PERF_RECORD_FORK && kernel_task_parse(record, &task) &&
        task.pid != task.parent_pid)
        add_change(spaces, (struct space_change){CHANGE_FORK, time_ns, task.pid, task.parent_pid});
    else if (record->type == PERF_RECORD_COMM && kernel_comm_parse(record, &comm) && comm.exec)
        add_change(spaces, (struct space_change){CHANGE_EXEC, time_ns, comm.pid});
    else if (record->type == PERF_RECORD_MMAP2 && kernel_mmap_parse(record, &map) &&
             map.executable && is_user_memory(&map.mapping))
        see_mapping(spaces, map.pid, &map.mapping, time_ns);
}

void address_spaces_see_reading(struct address_spaces *spaces, const struct tape_process *process)
{
    if (!process->mappings.count)
        return;

    struct space *reading = NEW(struct space);

    reading->from_ns = process->after_ns;
    reading->complete_ns = process->before_ns;
    array_each (mapping, &process->mappings) {
        struct tape_mapping handed = handed_by(mapping);

        if (is_user_memory(mapping))
            code_ranges_add(&reading->code, range_of(mapping, 0));
        if (handed.size)
            code_ranges_add_handed(&reading->code, range_of(&handed, 0));
    }
    add_change(spaces, (struct space_change){CHANGE_READING, process->after_ns, process->pid,
                                             .reading = reading});
}

void address_spaces_allow(struct address_spaces *spaces, uint32_t pid, uint64_t time_ns,
                          uint64_t start, uint64_t size)
{
    /* A reading removes only ranges that are older than it. */
    add_change(spaces, (struct space_change){CHANGE_MAP, time_ns, pid,
                                             .mapped = {start, start + size, UINT64_MAX}});
}

void address_spaces_doubt(struct address_spaces *spaces, uint64_t until_ns)
{
    spaces->doubt_until_ns = MAX(spaces->doubt_until_ns, until_ns);
}

/* One that is new has no ranges, and is in doubt. */
static struct known_process *process_of(struct address_spaces *spaces, uint32_t pid)
{
    uint32_t link = id_map_get(&spaces->index_by_pid, pid, 0);

    if (link)
        return &spaces->processes.items[link - 1];
    array_push(&spaces->processes, (struct known_process){pid, .latest = NEW(struct space)});
    id_map_set(&spaces->index_by_pid, pid, 0, (uint32_t)spaces->processes.count);
    return array_last(&spaces->processes);
}

static struct space *space_at(const struct known_process *process, uint64_t time_ns)
{
    struct space *space = process->latest;

    while (space->from_ns > time_ns && space->earlier)
        space = space->earlier;
    return space;
}

static void begin_space(struct address_spaces *spaces, uint32_t pid, struct space *space)
{
    struct known_process *process = process_of(spaces, pid);
    struct space *oldest_needed = space_at(process, spaces->settled_ns);

    free_with_earlier(oldest_needed->earlier);
    oldest_needed->earlier = NULL;
    space->earlier = process->latest;
    process->latest = space;
    spaces->backlog++;
}

static void apply_fork_or_exec(struct address_spaces *spaces, const struct space_change *change)
{
    struct space *space = NEW(struct space);

    space->from_ns = space->complete_ns = change->time_ns;
    if (change->kind == CHANGE_FORK) {
        const struct space *parent =
            space_at(process_of(spaces, change->parent_pid), change->time_ns);

        space->complete_ns = parent->complete_ns;
        code_ranges_add_all(&space->code, &parent->code, 0);
    }
    begin_space(spaces, change->pid, space);

    struct known_process *process = process_of(spaces, change->pid);

    *process = (struct known_process){process->pid, .latest = space};
}

static void apply_map(struct address_spaces *spaces, const struct space_change *change)
{
    struct space *space = process_of(spaces, change->pid)->latest;

    if (space->code.sorted.count >= MAX_RANGES)
        space->complete_ns = 0;
    else if (change->kind == CHANGE_HAND)
        code_ranges_add_handed(&space->code, change->mapped);
    else
        code_ranges_add(&space->code, change->mapped);
}

/* A reading comes late. By then the process may have mapped more, or be another program. */
static void apply_reading(struct address_spaces *spaces, const struct space_change *change)
{
    struct known_process *process = process_of(spaces, change->pid);
    struct space *reading = change->reading, *then = space_at(process, reading->complete_ns);

    code_ranges_add_all(&reading->code, &then->code, reading->complete_ns);
    /* For the samples from before it that are still in the rings. */
    code_ranges_add_all(&then->code, &reading->code, 0);
    if (then == process->latest && then->from_ns <= reading->complete_ns)
        begin_space(spaces, change->pid, reading);
    else
        free_with_earlier(reading);
}

static int compare_changes(const void *left, const void *right)
{
    const struct space_change *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->kind, b->kind);
}

/* A later change must wait: one that it builds on may lie in a ring that had been read already. */
void address_spaces_advance(struct address_spaces *spaces, uint64_t time_ns)
{
    size_t waiting = 0;

    spaces->advanced_ns = time_ns;
    array_sort(&spaces->pending, compare_changes);
    array_each (change, &spaces->pending) {
        if (change->time_ns > time_ns)
            spaces->pending.items[waiting++] = *change;
        else if (change->kind == CHANGE_READING)
            apply_reading(spaces, change);
        else if (change->kind == CHANGE_MAP || change->kind == CHANGE_HAND)
            apply_map(spaces, change);
        else
            apply_fork_or_exec(spaces, change);
    }
    spaces->pending.count = waiting;
}

static void ask_for_reading(struct address_spaces *spaces, struct known_process *process,
                            uint64_t time_ns)
{
    if (time_ns < process->next_reading_ns || !is_one_process(process->pid))
        return;
    if (time_ns - process->next_reading_ns > process->reading_pause_ns)
        process->reading_pause_ns = 0;
    process->reading_pause_ns =
        MIN(MAX(2 * process->reading_pause_ns, FIRST_READING_PAUSE_NS), MAX_READING_PAUSE_NS);
    process->next_reading_ns = time_ns + process->reading_pause_ns;
    array_push(&spaces->doubted, process->pid);
}

struct code_of_process address_spaces_find(struct address_spaces *spaces, uint32_t pid,
                                           uint64_t time_ns, uint64_t running_at)
{
    struct known_process *process = process_of(spaces, pid);
    struct space *space = space_at(process, time_ns);
    bool in_doubt = space->complete_ns <= spaces->doubt_until_ns ||
                    (running_at && !code_ranges_contain(&space->code, running_at));

    if (in_doubt && space == process->latest)
        ask_for_reading(spaces, process, time_ns);
    code_ranges_update_zones(&space->code);
    return (struct code_of_process){&space->code, in_doubt};
}

void address_spaces_take_doubted(struct address_spaces *spaces, u32_array *pids)
{
    array_each (pid, &spaces->doubted)
        array_push(pids, *pid);
    spaces->doubted.count = 0;
}

static void forget_ended(struct address_spaces *spaces)
{
    size_t kept = 0;

    array_each (process, &spaces->processes) {
        if (process->has_ended) {
            id_map_remove(&spaces->index_by_pid, process->pid, 0);
            free_with_earlier(process->latest);
        } else {
            id_map_set(&spaces->index_by_pid, process->pid, 0, (uint32_t)kept + 1);
            spaces->processes.items[kept++] = *process;
        }
    }
    spaces->processes.count = kept;
    spaces->ended_count = 0;
}

/*
 * EXIT records do not tell when a process is over: its first thread may end long before its last,
 * and one that leaves the cgroup gives none. So the kernel is asked, whenever the table has
 * doubled.
 */
static void sweep(struct address_spaces *spaces, bool (*process_exists)(uint32_t pid))
{
    array_each (process, &spaces->processes) {
        process->has_ended = !process_exists(process->pid);
        spaces->ended_count += process->has_ended;
    }
    spaces->living_count = spaces->processes.count - spaces->ended_count;
}

void address_spaces_settle(struct address_spaces *spaces, bool (*process_exists)(uint32_t pid))
{
    /* A sample reaches its ring a moment after its time, so this stays a round behind. */
    spaces->settled_ns = spaces->last_round_ns;
    spaces->last_round_ns = spaces->advanced_ns;
    spaces->backlog = 0;
    /* The round since the sweep has taken their last samples. */
    if (spaces->ended_count)
        forget_ended(spaces);
    if (spaces->processes.count >= 2 * spaces->living_count + MIN_PROCESSES_TO_SWEEP)
        sweep(spaces, process_exists);
}

size_t address_spaces_backlog(const struct address_spaces *spaces)
{
    return spaces->backlog;
}
