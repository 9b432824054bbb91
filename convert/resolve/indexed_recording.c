#include "convert/resolve/indexed_recording.h"

#include "convert/timeline/program_name.h"
#include "format/support/text.h"
#include "format/support/units.h"

static struct mapped_code code_of(const struct indexed_recording *indexed,
                                  struct image_store *store, struct modules *modules,
                                  const struct mapping *mapping)
{
    struct mapped_code code = {0};
    const struct recording *recording = indexed->recording;
    const struct tape_mapping *file = &recording->history.files.items[mapping->file];

    if (file_is_anonymous(file) || runtimes_generate_code_in(file->path))
        return code;

    struct tape_mapping placed = *file;

    placed.start = mapping->start;
    placed.size = mapping->size;
    placed.file_offset = mapping->file_offset;

    struct module module = {
        MODULE_IMAGE,
        .machine = recording->header.machine,
        .image = image_store_find(store, &recording->header, recording->bundle, &placed,
                                  mapping->time_ns, &code.elf_offset),
        .path = file->path,
    };

    code.module = modules_add(modules, module, file_name_of(file->path));
    return code;
}

static void place_mappings(struct indexed_recording *indexed, struct image_store *store,
                           struct modules *modules)
{
    const struct spaces *spaces = indexed->timeline->spaces;
    size_t count = spaces_mapping_count(spaces);

    indexed->mappings = memory_zeroed(count, sizeof *indexed->mappings);
    for (uint32_t i = 1; i < count; i++)
        indexed->mappings[i] = code_of(indexed, store, modules, spaces_mapping(spaces, i));
}

static void place_processes(struct indexed_recording *indexed, struct modules *modules)
{
    const struct timeline *timeline = indexed->timeline;
    struct buffer name = {0};

    indexed->processes = memory_zeroed(timeline->processes.count, sizeof *indexed->processes);
    for (size_t i = 0; i < timeline->processes.count; i++) {
        const struct process *process = &timeline->processes.items[i];
        struct module generated = {MODULE_GENERATED, .machine = indexed->recording->header.machine,
                                   .jit = indexed->jit,
                                   .runtimes = spaces_runtimes(timeline->spaces, process->space)};

        name.size = 0;
        buffer_put_string(&name, process->name ?: "[unknown]");
        buffer_put_string(&name, " [jit]");
        indexed->processes[i] = (struct process_code){
            NULL,
            modules_add(modules, generated, buffer_bytes(&name)),
            runtime_process_of(generated.runtimes, process->command),
        };
        indexed->processes[i].runtimes.asked_for_frame_pointers |=
            process->asked_for_frame_pointers;
    }
    buffer_free(&name);
}

static void place_interpreters(struct indexed_recording *indexed, struct modules *modules)
{
    const struct code_table *table = &indexed->recording->interpreted;

    array_each (description, &table->descriptions.entries) {
        struct code_heading heading;

        code_description_parse(*description, &heading, &(struct bytes){0});

        const struct runtime *runtime = runtime_of_interpreter(heading.interpreter);

        if (runtime && !id_map_get(&indexed->module_by_interpreter, heading.interpreter, 0))
            id_map_set(&indexed->module_by_interpreter, heading.interpreter, 0,
                       modules_add(modules,
                                   (struct module){MODULE_INTERPRETED, .interpreted = table},
                                   string_bytes(runtime->heap_frames->image)));
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct process *a = *(const struct process *const *)left;
    const struct process *b = *(const struct process *const *)right;

    return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a, b);
}

/* A forked child runs its parent's generated code, so parents come first. */
static void find_generated_code(struct indexed_recording *indexed)
{
    const struct timeline *timeline = indexed->timeline;
    const struct process *all = timeline->processes.items;
    ARRAY(const struct process *) by_start = {0};

    array_each (process, &timeline->processes)
        array_push(&by_start, process);
    array_sort(&by_start, compare_starts);
    array_each (next, &by_start) {
        const struct process *process = *next;
        const struct process *parent =
            process->forked_from
                ? timeline_task_at(timeline, process->forked_from, 0, process->from_ns).process
                : NULL;

        indexed->processes[process - all].jit =
            jit_process_for(indexed->jit, process->pid, process->from_ns, process->until_ns,
                            parent ? indexed->processes[parent - all].jit : NULL);
    }
    array_free(&by_start);
}

static void note_cut(struct recording *recording, uint64_t cut_ns)
{
    array_push(&recording->health.doubts,
               (struct tape_gap){cut_ns, MAX(cut_ns, recording->last_ns)});
    recording->health.complete = false;
    if (!recording->first_fault)
        recording->first_fault = string_copy(
            "its processes and mappings would take more memory than those of any real recording");
}

/* A recorder that was killed may not have copied the last half second of what runtimes wrote. */
static uint64_t unwatched_ns(const struct recording *recording)
{
    return recording->health.unfinished ? recording->last_ns - MIN(recording->last_ns, NS_PER_S / 2)
                                        : UINT64_MAX;
}

void indexed_recording_init(struct indexed_recording *indexed, struct recording *recording,
                            struct image_store *store, struct modules *modules)
{
    const struct tape_header *header = &recording->header;
    const struct history *history = &recording->history;
    string_array notes = {0};

    *indexed = (struct indexed_recording){recording, timeline_build(&recording->history)};
    if (indexed->timeline->is_cut)
        note_cut(recording, indexed->timeline->cut_ns);
    indexed->jit = jit_load(header, recording->bundle, unwatched_ns(recording), &notes);
    array_each (note, &notes)
        recording_note(recording, *note);
    array_free(&notes);
    indexed->kernel = kernel_new(store, header, recording->bundle, history->kernel_mappings.items,
                                 history->kernel_mappings.count);
    indexed->kernel_module = modules_add(
        modules,
        (struct module){MODULE_KERNEL, .machine = header->machine, .kernel = indexed->kernel,
                        .kernel_build_id = header->kernel_build_id},
        string_bytes("[kernel]"));
    place_mappings(indexed, store, modules);
    place_processes(indexed, modules);
    place_interpreters(indexed, modules);
    find_generated_code(indexed);
}

void indexed_recording_free(struct indexed_recording *indexed)
{
    id_map_free(&indexed->redundant_ids);
    id_map_free(&indexed->module_by_interpreter);
    jit_free(indexed->jit);
    kernel_free(indexed->kernel);
    free(indexed->processes);
    free(indexed->mappings);
    timeline_free(indexed->timeline);
}
