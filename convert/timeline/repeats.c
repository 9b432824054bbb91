#include "convert/timeline/repeats.h"

enum { FEW_READINGS = 64 };

static void note_changes(struct repeat_finder *finder, const struct history *history)
{
    for (; finder->happenings_seen < history->happenings.count; finder->happenings_seen++) {
        const struct happening *happening = &history->happenings.items[finder->happenings_seen];

        if (happening->kind != HAPPENING_MMAP && happening->kind != HAPPENING_EXEC &&
            (happening->kind != HAPPENING_FORK || happening->pid != happening->tid))
            continue;
        if (!id_map_get(&finder->number_by_pid, happening->pid, 0)) {
            array_push(&finder->changed_ns, 0);
            id_map_set(&finder->number_by_pid, happening->pid, 0,
                       (uint32_t)finder->changed_ns.count);
        }

        uint64_t *changed_ns =
            &finder->changed_ns.items[id_map_get(&finder->number_by_pid, happening->pid, 0) - 1];

        *changed_ns = MAX(*changed_ns, happening->time_ns);
    }
}

/* Whether they are equal but for their times; and but for their threads, unless `with_threads`. */
static bool are_alike(const struct tape_process *a, const struct tape_process *b, bool with_threads)
{
    const struct tape_process *readings[] = {a, b};
    struct buffer encoded[2] = {0};

    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        struct tape_process bare = *readings[i];

        bare.started_ns = bare.before_ns = bare.after_ns = bare.unchanged_until_ns = 0;
        if (with_threads)
            bare.mappings.count = 0;
        else
            bare.threads.count = 0;
        wire_encode(&tape_process_schema, &bare, &encoded[i]);
    }

    bool same = bytes_equal(buffer_bytes(&encoded[0]), buffer_bytes(&encoded[1]));

    buffer_free(&encoded[0]);
    buffer_free(&encoded[1]);
    return same;
}

static bool is_quiet(const struct repeat_finder *finder, const struct history *history,
                     const struct tape_process *first, const struct tape_process *last)
{
    uint32_t number = id_map_get(&finder->number_by_pid, first->pid, 0);

    return first->pid == last->pid &&
           (!number || finder->changed_ns.items[number - 1] < first->before_ns) &&
           !gap_within(history->gaps.items, history->gaps.count, first->before_ns, last->after_ns);
}

static void drop_mappings(struct tape_process *reading)
{
    array_each (mapping, &reading->mappings)
        free(mapping->path);
    array_free(&reading->mappings);
}

static int compare_by_process(const void *left, const void *right)
{
    const struct tape_process *a = left, *b = right;

    return COMPARE(a->pid, b->pid) ?: COMPARE(a->after_ns, b->after_ns) ?: COMPARE(a->mappings.count, b->mappings.count);
}

void history_drop_repeats(struct history *history, struct repeat_finder *finder,
                          uint64_t settled_ns)
{
    struct tape_process *readings = history->readings.items;
    size_t count = history->readings.count, kept = 0, witness = 0; /* the last kept with mappings */

    if (count < finder->readings_kept + finder->readings_kept / 2 + FEW_READINGS)
        return;
    note_changes(finder, history);
    history->gaps.count = gaps_merge(history->gaps.items, history->gaps.count);
    array_sort(&history->readings, compare_by_process);
    for (size_t i = 0; i < count; i++) {
        struct tape_process *reading = &readings[i], *next = &readings[i + 1];

        if (kept && i + 1 < count && next->after_ns < settled_ns &&
            is_quiet(finder, history, &readings[witness], next) &&
            are_alike(&readings[witness], reading, false) && are_alike(reading, next, false)) {
            drop_mappings(reading);
            if (are_alike(&readings[kept - 1], reading, true)) {
                wire_free(&tape_process_schema, reading);
                continue;
            }
        }
        if (reading->mappings.count || !kept || readings[witness].pid != reading->pid)
            witness = kept;
        readings[kept++] = *reading;
    }
    finder->readings_kept = history->readings.count = kept;
}

void repeat_finder_free(struct repeat_finder *finder)
{
    id_map_free(&finder->number_by_pid);
    array_free(&finder->changed_ns);
}
