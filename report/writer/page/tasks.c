#include "report/writer/page/tasks.h"

#include "format/support/text.h"
#include "report/source/lookup.h"
#include "report/writer/names.h"
#include "report/writer/quote.h"

uint32_t page_tasks_thread(struct page_tasks *tasks, uint32_t row, uint64_t sample_ns)
{
    array_extend(&tasks->number_of_row, tasks->selection->profile.threads.count);

    uint32_t *number = &tasks->number_of_row.items[row];

    if (!*number) {
        array_push(&tasks->rows, row);
        array_push(&tasks->last_sample_ns, 0);
        *number = (uint32_t)tasks->rows.count;
    }

    uint64_t *last_ns = &tasks->last_sample_ns.items[*number - 1];

    *last_ns = MAX(*last_ns, sample_ns);
    return (uint32_t)json_array_size(tasks->threads) + *number - 1;
}

/* The page narrows a --comm of its own by replacing it. These names would let other threads in. */
static void find_refused_names(const struct selection *selection, struct interner *names)
{
    const struct profile *profile = &selection->profile;
    const struct filter *filter = &selection->filter;
    bool has_comm = false;

    array_each (word, &filter->words)
        has_comm |= starts_with(*word, "--comm ");
    for (uint32_t row = 1; has_comm && row < profile->threads.count; row++) {
        /* A store keeps the other threads to itself, so any name might be theirs too. */
        if (!selection->sources->sums &&
            filter_passes(filter, MATCH_COMM, MATCH_COMM, profile, row))
            continue;
        interner_add(names, string_bytes(profile->threads.items[row].name));
        interner_add(names, string_bytes(thread_process(profile, row)->name));
    }
}

/* The word of a shell that a filter's list takes for just this name; "" if there is none. */
static json_t *list_word(const char *name, const struct interner *refused)
{
    struct buffer shown = {0};

    text_put_printable(&shown, name);

    bool is_exact = *name && !strpbrk(name, ",*?") && same_string(buffer_string(&shown), name) &&
                    !interner_find(refused, string_bytes(name));
    char *word = text_shell_word(name);
    json_t *string = json_text(is_exact ? word : "");

    free(word);
    buffer_free(&shown);
    return string;
}

static void add_process(struct page_tasks *tasks, uint32_t thread, const struct interner *refused)
{
    const struct profile *profile = &tasks->selection->profile;
    const struct profile_process *process = thread_process(profile, thread);
    const char *host = thread_recording(profile, thread)->header.host;

    json_push(tasks->processes,
              json_pack("{so sI so so so so so}", "name", name_json(process->name), "pid",
                        (json_int_t)process->pid, "host", name_json(host), "command",
                        name_json(process->command), "track",
                        json_sprintf("p%u", profile->threads.items[thread].process), "comm",
                        list_word(process->name, refused), "hostWord",
                        list_word(host, &(struct interner){0})));
}

/* By lifetime and process: 1 + the place in `rows` of the row with the latest sample. */
static void find_last_names(const struct page_tasks *tasks, struct id_map *latest)
{
    const uint64_t *times_ns = tasks->last_sample_ns.items;

    for (uint32_t i = 0; i < tasks->rows.count; i++) {
        const struct profile_thread *thread =
            &tasks->selection->profile.threads.items[tasks->rows.items[i]];
        uint32_t known = id_map_get(latest, thread->lifetime, thread->process);

        if (!known || times_ns[i] >= times_ns[known - 1])
            id_map_set(latest, thread->lifetime, thread->process, i + 1);
    }
}

void page_tasks_finish(struct page_tasks *tasks)
{
    const struct report *report = tasks->report;
    const struct profile *profile = &tasks->selection->profile;
    uint32_t *processes = memory_zeroed(profile->processes.count, sizeof *processes);
    struct interner refused = {0};
    struct id_map latest = {0};

    find_refused_names(report->selection, &refused);
    if (report->diff)
        find_refused_names(report->diff->before, &refused);
    find_last_names(tasks, &latest);
    array_each (row, &tasks->rows) {
        const struct profile_thread *thread = &profile->threads.items[*row];
        uint32_t last =
            tasks->rows.items[id_map_get(&latest, thread->lifetime, thread->process) - 1];

        if (!processes[thread->process]) {
            add_process(tasks, *row, &refused);
            processes[thread->process] = (uint32_t)json_array_size(tasks->processes);
        }
        json_push(tasks->threads,
                  json_pack("{so sI sI sb so so}", "name", name_json(thread_name(profile, last)),
                            "tid", (json_int_t)thread->tid, "process",
                            (json_int_t)processes[thread->process] - 1, "ofBase",
                            tasks->selection != report->selection, "track",
                            json_sprintf("t%u.%u", thread->process, thread->lifetime), "comm",
                            list_word(thread->name, &refused)));
    }
    free(processes);
    interner_free(&refused);
    id_map_free(&latest);
    array_free(&tasks->rows);
    array_free(&tasks->number_of_row);
    array_free(&tasks->last_sample_ns);
}
