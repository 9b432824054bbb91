#include "record/target/process_table.h"

void process_table_read(process_stat_array *table)
{
    u32_array pids = {0};
    struct process_stat stat;

    proc_list_processes(&pids);
    array_each (pid, &pids)
        if (proc_read_stat(*pid, &stat))
            array_push(table, stat);
    array_free(&pids);
}

/* `table->count` if there is none. A younger process under the parent's pid is not the parent. */
static size_t parent_index(const process_stat_array *table, const struct process_stat *child)
{
    size_t index = first_index_where(i, table->count, table->items[i].pid >= child->parent_pid);

    if (index == table->count || table->items[index].pid != child->parent_pid ||
        table->items[index].start_ticks > child->start_ticks)
        return table->count;
    return index;
}

void process_table_keep_families(process_stat_array *table,
                                 bool (*is_root)(const void *context, const struct process_stat *),
                                 const void *context)
{
    bool *kept = memory_zeroed(table->count + 1, sizeof *kept);
    size_t count = 0;

    for (size_t i = 0; i < table->count; i++)
        kept[i] = is_root(context, &table->items[i]);
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < table->count; i++)
            if (!kept[i] && kept[parent_index(table, &table->items[i])])
                grew = kept[i] = true;
    }
    for (size_t i = 0; i < table->count; i++)
        if (kept[i])
            table->items[count++] = table->items[i];
    table->count = count;
    free(kept);
}
