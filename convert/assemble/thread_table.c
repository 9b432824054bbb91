#include "convert/assemble/thread_table.h"

#include "format/support/text.h"

static uint32_t number_of(struct interner *interner, const struct sampled_thread *key)
{
    return interner_add(interner, (struct bytes){(const uint8_t *)key, sizeof *key});
}

static const char *process_name(const struct sampled_thread *thread)
{
    if (thread->pid == 0)
        return thread->outside ? "[outside the pid namespace]" : "[idle]";
    if (thread->pid == UINT32_MAX)
        return "[exited]";
    return thread->process && thread->process->name ? thread->process->name : "[unknown]";
}

static const char *thread_name(const struct sampled_thread *thread)
{
    if (sampled_thread_is_idle(thread))
        return "swapper";
    if (thread->span && thread->span->name)
        return thread->span->name;
    return thread->tid == UINT32_MAX ? "[exited]" : process_name(thread);
}

static uint32_t process_row(struct thread_table *table, uint32_t recording,
                            const struct sampled_thread *thread)
{
    const struct process *process = thread->process;
    struct sampled_thread key = {thread->indexed, process, .pid = thread->pid,
                                 .outside = thread->outside};
    uint32_t row = number_of(&table->processes, &key);

    if (row == table->profile->processes.count)
        array_push(&table->profile->processes,
                   (struct profile_process){recording, thread->pid,
                                            process ? process->inner_pid : 0,
                                            string_copy(process_name(thread)),
                                            string_copy(process ? or_empty(process->command) : ""),
                                            sampled_thread_is_idle(thread)});
    return row;
}

static uint32_t cgroup_row(struct thread_table *table, const char *path)
{
    uint32_t row = path ? interner_add(&table->cgroups, string_bytes(path)) : 0;

    if (row == table->profile->cgroups.count)
        array_push(&table->profile->cgroups, (struct profile_cgroup){string_copy(path)});
    return row;
}

static uint32_t lifetime_number(struct thread_table *table, const struct sampled_thread *thread)
{
    const uint64_t key[] = {(uintptr_t)thread->indexed, (uintptr_t)thread->process,
                            (uint64_t)thread->pid << 32 | thread->tid,
                            thread->span ? thread->span->lifetime : 0, thread->outside};

    return interner_add(&table->lifetimes, (struct bytes){(const uint8_t *)key, sizeof key});
}

uint32_t thread_table_row(struct thread_table *table, uint32_t recording,
                          const struct sampled_thread *thread)
{
    uint32_t row = number_of(&table->threads, thread);

    if (row == table->profile->threads.count)
        array_push(&table->profile->threads,
                   (struct profile_thread){process_row(table, recording, thread), thread->tid,
                                           lifetime_number(table, thread),
                                           string_copy(thread_name(thread)),
                                           cgroup_row(table, thread->cgroup)});
    return row;
}

const struct sampled_thread *thread_table_at(const struct thread_table *table, uint32_t row)
{
    return (const struct sampled_thread *)table->threads.entries.items[row - 1].data;
}

void thread_table_free(struct thread_table *table)
{
    interner_free(&table->threads);
    interner_free(&table->processes);
    interner_free(&table->lifetimes);
    interner_free(&table->cgroups);
}
