#include "report/source/merge.h"

/* Appends `*row` to `table`, which now owns what it points to. */
#define move_row(table, row) (array_push(table, *(row)), (void)memset(row, 0, sizeof *(row)))

/*
 * Gives the row of `table` that has `key`, which it clears. The first `row` with it is moved there.
 */
#define merge_row(table, index, key, row)                                                          \
    ({                                                                                             \
        uint32_t merged_row_ = interner_add(index, buffer_bytes(key));                             \
        if (merged_row_ == (table)->count)                                                         \
            move_row(table, row);                                                                  \
        (key)->size = 0;                                                                           \
        merged_row_;                                                                               \
    })

/* The merged row of each row of a profile. */
struct row_maps {
    uint32_t *images, *files, *functions, *frames;
    struct buffer key;
};

static void put_text(struct buffer *key, const char *text)
{
    buffer_put(key, text, strlen(text) + 1);
}

static void put_numbers(struct buffer *key, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_put_varint(key, numbers[i]);
}

static void merge_events(struct merger *merger, struct profile *from, struct buffer *key)
{
    for (size_t i = 1; i < from->events.count; i++) {
        const struct profile_event *event = &from->events.items[i];

        /* Copied, because `from` still needs the names to find its samples. */
        put_text(key, event->name);

        uint32_t row = interner_add(&merger->events, buffer_bytes(key));

        if (row == merger->merged->events.count) {
            wire_copy(&profile_event_schema, event, array_add(&merger->merged->events));
        } else {
            u64_array *cuts = &merger->merged->events.items[row].cuts;

            array_extend(cuts, event->cuts.count);
            for (size_t cut = 0; cut < event->cuts.count; cut++)
                cuts->items[cut] += event->cuts.items[cut];
        }
        key->size = 0;
    }
}

static void merge_images(struct merger *merger, struct profile *from, struct row_maps *maps)
{
    maps->images = memory_zeroed(from->images.count, sizeof(uint32_t));
    for (size_t i = 1; i < from->images.count; i++) {
        struct profile_image *image = &from->images.items[i];

        put_text(&maps->key, image->name);
        put_text(&maps->key, image->path);
        put_text(&maps->key, image->advice);
        put_numbers(&maps->key, (uint64_t[]){image->kind, image->machine}, 2);
        buffer_put(&maps->key, image->build_id.data, image->build_id.size);
        maps->images[i] = merge_row(&merger->merged->images, &merger->images, &maps->key, image);
    }
}

static void merge_files(struct merger *merger, struct profile *from, struct row_maps *maps)
{
    maps->files = memory_zeroed(from->files.count, sizeof(uint32_t));
    for (size_t i = 1; i < from->files.count; i++) {
        struct profile_file *file = &from->files.items[i];

        put_text(&maps->key, file->path);
        put_numbers(&maps->key, (uint64_t[]){file->size, file->modified_s, file->built_s}, 3);
        buffer_put(&maps->key, file->md5.data, file->md5.size);
        maps->files[i] = merge_row(&merger->merged->files, &merger->files, &maps->key, file);
    }
}

static void merge_functions(struct merger *merger, struct profile *from, struct row_maps *maps)
{
    maps->functions = memory_zeroed(from->functions.count, sizeof(uint32_t));
    for (size_t i = 1; i < from->functions.count; i++) {
        struct profile_function *function = &from->functions.items[i];

        function->image = maps->images[function->image];
        function->file = maps->files[function->file];
        for (size_t at = CODE_RUN_FILE; at < function->code_lines.count; at += CODE_RUN_NUMBERS)
            function->code_lines.items[at] = maps->files[function->code_lines.items[at]];
        put_text(&maps->key, function->name);
        put_text(&maps->key, function->linkage_name);
        put_text(&maps->key, function->origin);
        put_numbers(&maps->key,
                    (uint64_t[]){function->image, function->unnamed, function->file, function->line,
                                 function->address, function->size},
                    6);
        maps->functions[i] =
            merge_row(&merger->merged->functions, &merger->functions, &maps->key, function);

        /* Only the profiles in which a function was sampled carry its code. */
        struct profile_function *merged = &merger->merged->functions.items[maps->functions[i]];

        if (!merged->code.size)
            buffer_put(&merged->code, function->code.data, function->code.size);
        if (!merged->code_lines.count)
            array_each (number, &function->code_lines)
                array_push(&merged->code_lines, *number);
    }
}

static void merge_frames(struct merger *merger, struct profile *from, struct row_maps *maps)
{
    maps->frames = memory_zeroed(from->frames.count, sizeof(uint32_t));
    for (size_t i = 1; i < from->frames.count; i++) {
        struct profile_frame *frame = &from->frames.items[i];

        frame->function = maps->functions[frame->function];
        frame->file = maps->files[frame->file];
        frame->inlined_into = maps->frames[frame->inlined_into];
        put_numbers(&maps->key,
                    (uint64_t[]){frame->function, frame->address, frame->file, frame->line,
                                 frame->inlined_into},
                    5);
        maps->frames[i] = merge_row(&merger->merged->frames, &merger->frames, &maps->key, frame);
    }
}

static void merge_stacks(struct merger *merger, const struct profile *from,
                         const uint32_t *frame_rows, u32_array *stack_rows)
{
    array_extend(stack_rows, from->stacks.count);
    for (size_t i = 1; i < from->stacks.count; i++) {
        struct profile_stack stack = {stack_rows->items[from->stacks.items[i].caller],
                                      frame_rows[from->stacks.items[i].frame]};
        uint32_t row = id_map_get(&merger->stacks, stack.caller, stack.frame);

        if (!row) {
            row = (uint32_t)merger->merged->stacks.count;
            array_push(&merger->merged->stacks, stack);
            id_map_set(&merger->stacks, stack.caller, stack.frame, row);
        }
        stack_rows->items[i] = row;
    }
}

void merge_code(struct merger *merger, struct profile *from, u32_array *stack_rows)
{
    struct row_maps maps = {0};

    merge_events(merger, from, &maps.key);
    merge_images(merger, from, &maps);
    merge_files(merger, from, &maps);
    merge_functions(merger, from, &maps);
    merge_frames(merger, from, &maps);
    merge_stacks(merger, from, maps.frames, stack_rows);
    free(maps.images);
    free(maps.files);
    free(maps.functions);
    free(maps.frames);
    buffer_free(&maps.key);
}

static void merge_threads(struct merger *merger, struct profile *from, uint32_t process_offset)
{
    struct profile *merged = merger->merged;
    struct id_map lifetimes = {0};
    uint32_t *cgroup_rows = memory_zeroed(from->cgroups.count, sizeof *cgroup_rows);
    struct buffer key = {0};

    for (size_t i = 1; i < from->cgroups.count; i++) {
        put_text(&key, from->cgroups.items[i].path);
        cgroup_rows[i] =
            merge_row(&merged->cgroups, &merger->cgroups, &key, &from->cgroups.items[i]);
    }
    for (size_t i = 1; i < from->threads.count; i++) {
        struct profile_thread *thread = &from->threads.items[i];

        /* Lifetimes must differ between profiles, so each is renumbered after its first row. */
        if (!id_map_get(&lifetimes, thread->lifetime, 0))
            id_map_set(&lifetimes, thread->lifetime, 0, (uint32_t)merged->threads.count);
        thread->lifetime = id_map_get(&lifetimes, thread->lifetime, 0);
        thread->process += process_offset;
        thread->cgroup = cgroup_rows[thread->cgroup];
        move_row(&merged->threads, thread);
    }
    id_map_free(&lifetimes);
    free(cgroup_rows);
    buffer_free(&key);
}

void merge_tasks(struct merger *merger, struct profile *from)
{
    struct profile *merged = merger->merged;
    uint32_t recording_offset = (uint32_t)merged->recordings.count - 1;

    merged->sample_count += from->sample_count;
    merge_threads(merger, from, (uint32_t)merged->processes.count - 1);
    for (size_t i = 1; i < from->processes.count; i++) {
        from->processes.items[i].recording += recording_offset;
        move_row(&merged->processes, &from->processes.items[i]);
    }
    for (size_t i = 1; i < from->recordings.count; i++)
        move_row(&merged->recordings, &from->recordings.items[i]);
}

void merger_free(struct merger *merger)
{
    interner_free(&merger->events);
    interner_free(&merger->images);
    interner_free(&merger->files);
    interner_free(&merger->functions);
    interner_free(&merger->frames);
    interner_free(&merger->cgroups);
    id_map_free(&merger->stacks);
}
