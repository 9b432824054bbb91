#include "convert/store/task_rows.h"

#include <xxhash.h>

#include "format/store/rows.h"

static void encode(struct task_rows *tasks, uint32_t row)
{
    const struct profile *profile = tasks->profile;
    const struct profile_thread *thread = &profile->threads.items[row];
    const struct profile_process *process = &profile->processes.items[thread->process];
    struct buffer *out = &tasks->row;

    out->size = 0;
    buffer_put_u64(out, profile->recordings.items[process->recording].id);
    buffer_put_u32(out, process->pid);
    buffer_put_u32(out, process->inner_pid);
    buffer_put_u32(out, tasks->instances.items[thread->process]);
    buffer_put_u8(out, process->idle);
    row_put_text(out, process->name);
    row_put_text(out, process->command);
    buffer_put_u32(out, tasks->tids.items[row]);
    row_put_text(out, thread->name);
    row_put_text(out, profile->cgroups.items[thread->cgroup].path);
}

/* From the last, which is the one that goes on in the next file. */
static void number_instances(struct task_rows *tasks, struct interner *names)
{
    struct id_map counts = {0};

    array_extend(&tasks->instances, tasks->profile->processes.count);
    for (size_t row = tasks->instances.count; --row;) {
        const struct profile_process *process = &tasks->profile->processes.items[row];
        uint32_t name = interner_add(names, string_bytes(process->name));

        tasks->instances.items[row] = id_map_get(&counts, process->pid, name);
        id_map_set(&counts, process->pid, name, tasks->instances.items[row] + 1);
    }
    id_map_free(&counts);
}

static void find_namesakes(struct task_rows *tasks, struct interner *names)
{
    const struct profile_thread *threads = tasks->profile->threads.items;
    struct id_map firsts = {0};
    u32_array first_rows = {0};

    for (uint32_t row = 0; row < tasks->tids.count; row++) {
        uint32_t name = interner_add(names, string_bytes(threads[row].name));
        uint32_t first = id_map_get(&firsts, threads[row].process, name) ?: row;

        if (row)
            id_map_set(&firsts, threads[row].process, name, first);
        if (threads[first].tid != threads[row].tid)
            tasks->tids.items[first] = SEVERAL_TASKS;
        array_push(&first_rows, first);
    }
    for (size_t row = 0; row < first_rows.count; row++)
        tasks->tids.items[row] = tasks->tids.items[first_rows.items[row]];
    array_free(&first_rows);
    id_map_free(&firsts);
}

void task_rows_init(struct task_rows *tasks, const struct profile *profile, bool keeps_tids,
                    struct store_batch *batch)
{
    struct interner names = {0};

    *tasks = (struct task_rows){profile, batch};
    array_each (thread, &profile->threads)
        array_push(&tasks->tids, thread->tid);
    number_instances(tasks, &names);
    if (!keeps_tids)
        find_namesakes(tasks, &names);
    array_push(&tasks->ids, 0);
    for (uint32_t row = 1; row < profile->threads.count; row++) {
        encode(tasks, row);
        array_push(&tasks->ids, XXH64(tasks->row.data, tasks->row.size, 0));
    }
    interner_free(&names);
}

void task_rows_free(struct task_rows *tasks)
{
    array_free(&tasks->ids);
    array_free(&tasks->tids);
    array_free(&tasks->instances);
    buffer_free(&tasks->row);
}

void task_rows_add(struct task_rows *tasks, uint32_t thread, uint32_t day)
{
    struct buffer *out =
        thread ? store_batch_add(tasks->batch, DICTIONARY_TASKS, day, tasks->ids.items[thread])
               : NULL;

    if (!out)
        return;
    encode(tasks, thread);
    buffer_put(out, tasks->row.data, tasks->row.size);
}
