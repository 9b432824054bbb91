#include "report/source/inputs.h"

#include "report/source/merge.h"
#include "report/source/parts.h"

struct slot {
    struct input input;
    bool merged;
    size_t first_recording, recording_end, thread_count;
    uint64_t sample_count;
};

struct inputs {
    const struct sources *sources;
    struct merger merger;
    ARRAY(struct slot) slots;
    struct slot *open;
};

struct inputs *inputs_new(const struct sources *sources, struct profile *merged)
{
    struct inputs *inputs = NEW(struct inputs);

    inputs->sources = sources;
    inputs->merger.merged = merged;
    array_each (path, &sources->names)
        array_add(&inputs->slots)->input.path = *path;
    if (sources->names.count > 1)
        profile_init(merged);
    return inputs;
}

static void close_slot(const struct inputs *inputs, struct slot *slot)
{
    struct input *input = &slot->input;

    profile_reader_free(input->reader);
    if (input->tables && input->tables != inputs->merger.merged) {
        profile_free(input->tables);
        free(input->tables);
    }
    array_free(&input->stack_rows);
    input->reader = NULL;
    input->tables = NULL;
}

void inputs_free(struct inputs *inputs)
{
    if (!inputs)
        return;
    array_each (slot, &inputs->slots)
        close_slot(inputs, slot);
    array_free(&inputs->slots);
    merger_free(&inputs->merger);
    free(inputs);
}

static void merge_first_time(struct inputs *inputs, struct slot *slot)
{
    struct profile *merged = inputs->merger.merged, *tables = slot->input.tables;

    slot->merged = true;
    slot->thread_count = tables->threads.count;
    slot->sample_count = tables->sample_count;
    slot->input.realtime_ns = tables->realtime_ns;
    slot->first_recording = 1;
    if (tables != merged) {
        slot->first_recording = merged->recordings.count;
        slot->input.thread_offset = (uint32_t)merged->threads.count - 1;
        merge_code(&inputs->merger, tables, &slot->input.stack_rows);
        merge_tasks(&inputs->merger, tables);
    }
    slot->recording_end = merged->recordings.count;
}

static bool merge_again(struct inputs *inputs, struct slot *slot, struct error *err)
{
    const struct profile *tables = slot->input.tables;
    size_t stack_count = inputs->merger.merged->stacks.count;

    if (tables->threads.count == slot->thread_count && tables->sample_count == slot->sample_count) {
        merge_code(&inputs->merger, slot->input.tables, &slot->input.stack_rows);
        if (inputs->merger.merged->stacks.count == stack_count)
            return true;
    }
    return fail(err, "%s changed while it was being read", slot->input.path);
}

const struct input *inputs_open(struct inputs *inputs, size_t index, struct error *err)
{
    struct slot *slot = &inputs->slots.items[index];
    struct input *input = &slot->input;

    if (inputs->open && inputs->open != slot)
        close_slot(inputs, inputs->open);
    inputs->open = slot;
    if (input->reader || input->sums)
        return input;

    /* A profile on its own needs no merging. */
    input->tables = inputs->slots.count == 1 ? inputs->merger.merged : NEW(struct profile);
    input->sums = inputs->sources->sums;
    if (input->sums)
        sums_copy_tables(input->sums, input->tables);
    else if (!(input->reader = sources_open(inputs->sources, index, input->tables, err)))
        return NULL;
    if (slot->merged)
        return merge_again(inputs, slot, err) ? input : NULL;
    merge_first_time(inputs, slot);
    return input;
}

size_t input_block_count(const struct input *input)
{
    return input->sums ? sums_block_count(input->sums) : profile_reader_block_count(input->reader);
}

bool input_read_block(const struct input *input, size_t index, unsigned columns,
                      struct chunk_unpacker *unpacker, struct sample_block *block,
                      struct error *err)
{
    if (!input->sums)
        return profile_reader_block(input->reader, index, columns, unpacker, block, err);
    sums_read_block(input->sums, index, block);
    return true;
}

uint64_t input_time_shift_ns(const struct input *input, const struct profile *merged)
{
    return input->realtime_ns ? input->realtime_ns - merged->realtime_ns : 0;
}

void inputs_align_times(struct inputs *inputs)
{
    struct profile *merged = inputs->merger.merged;

    array_each (slot, &inputs->slots) {
        uint64_t realtime_ns = slot->input.realtime_ns;

        if (realtime_ns && (!merged->realtime_ns || realtime_ns < merged->realtime_ns))
            merged->realtime_ns = realtime_ns;
    }
    array_each (slot, &inputs->slots) {
        uint64_t shift_ns = input_time_shift_ns(&slot->input, merged);

        for (size_t i = slot->first_recording; i < slot->recording_end; i++) {
            struct profile_recording *recording = &merged->recordings.items[i];

            recording->start_ns += shift_ns;
            recording->end_ns += shift_ns;
            array_each (doubt, &recording->health.doubts)
                *doubt = (struct tape_gap){doubt->from_ns + shift_ns, doubt->to_ns + shift_ns};
            array_each (gap, &recording->health.gaps)
                *gap = (struct tape_gap){gap->from_ns + shift_ns, gap->to_ns + shift_ns};
        }
    }
    if (inputs->sources->is_history && inputs->slots.count > 1)
        profile_join_parts(merged);
}
