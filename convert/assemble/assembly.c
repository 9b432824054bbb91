#include "convert/assemble/assembly.h"

#include "convert/assemble/code_tables.h"
#include "format/support/text.h"
#include "format/wait.h"

enum { BLOCK_LEVEL = 1 };

void assembly_init(struct assembly *assembly, const struct indexed_recording *indexed_recordings,
                   struct profile_writer *writer)
{
    *assembly = (struct assembly){.writer = writer, .indexed_recordings = indexed_recordings};
    assembly->threads.profile = &assembly->profile;
    profile_init(&assembly->profile);
    location_tree_init(&assembly->tree);
}

static void full_blocks_free(struct full_blocks *full)
{
    array_each (block, &full->blocks)
        sample_block_free(block);
    array_free(&full->blocks);
}

void assembly_free(struct assembly *assembly)
{
    code_tables_return_code(&assembly->profile);
    profile_free(&assembly->profile);
    location_tree_free(&assembly->tree);
    array_free(&assembly->samples_by_node);
    thread_table_free(&assembly->threads);
    interner_free(&assembly->texts);
    sample_block_free(&assembly->block);
    full_blocks_free(&assembly->full);
}

static uint32_t event_row(struct profile *profile, const struct tape_event *event)
{
    struct profile_event wanted = {*or_empty(event->name) ? event->name : "[unnamed event]",
                                   tape_event_counts_time(event), tape_event_gives_waits(event),
                                   tape_event_gives_waits(event) ? wait_fields() : event->fields};

    wanted.weight_field = (char *)or_empty(event->weight_field);
    wanted.fields.count = MIN(wanted.fields.count, SAMPLE_MAX_FIELDS);
    for (uint32_t row = 1; row < profile->events.count; row++) {
        const struct profile_event *known = &profile->events.items[row];

        if (same_string(known->name, wanted.name) && known->counts_time == wanted.counts_time &&
            known->off_cpu == wanted.off_cpu &&
            same_string(known->weight_field, wanted.weight_field) &&
            sample_fields_equal(&known->fields, &wanted.fields))
            return row;
    }
    wire_copy(&profile_event_schema, &wanted, array_add(&profile->events));
    array_extend(&array_last(&profile->events)->cuts, CUT_END);
    return (uint32_t)profile->events.count - 1;
}

uint32_t *assembly_event_rows(struct assembly *assembly, const struct indexed_recording *indexed)
{
    const struct tape_header *header = &indexed->recording->header;
    uint32_t *rows = memory_zeroed(header->events.count, sizeof *rows), first = 0;

    array_extend(&indexed->recording->health.cuts, CUT_END);
    for (size_t i = 0; i < header->events.count; i++) {
        if (header->events.items[i].role != EVENT_SIDE_BAND)
            rows[i] = event_row(&assembly->profile, &header->events.items[i]);
        first = first ?: rows[i];
    }
    /* A sample that claims to be of a side-band event is kept all the same. */
    for (size_t i = 0; i < header->events.count; i++)
        rows[i] = rows[i] ?: first ?: event_row(&assembly->profile, header->events.items);
    return rows;
}

uint32_t assembly_thread_row(struct assembly *assembly, const struct sampled_thread *thread)
{
    return thread_table_row(&assembly->threads,
                            (uint32_t)(thread->indexed - assembly->indexed_recordings) + 1, thread);
}

uint32_t assembly_text_number(struct assembly *assembly, struct bytes text)
{
    uint32_t number = interner_add(&assembly->texts, text);

    if (number > assembly->profile.texts.count)
        array_push(&assembly->profile.texts, string_copy(interner_text(&assembly->texts, number)));
    return number;
}

static void close_block(struct assembly *assembly)
{
    if (!assembly->full.blocks.count)
        assembly->full.first_sequence = assembly->block_count;
    array_push(&assembly->full.blocks, assembly->block);
    assembly->block = (struct sample_block){0};
    assembly->block_count++;
}

void assembly_add_samples(struct assembly *assembly, const struct indexed_recording *indexed,
                          const struct sample_block *samples)
{
    struct sample_block *block = &assembly->block;

    array_extend(&assembly->samples_by_node, assembly->tree.nodes.count);
    for (size_t i = 0; i < samples->count; i++)
        assembly->samples_by_node.items[samples->columns[COLUMN_STACK][i]]++;
    for (size_t done = 0; done < samples->count;) {
        size_t count = MIN(samples->count - done, SAMPLE_BLOCK_MAX - block->count);

        sample_block_reserve(block, SAMPLE_BLOCK_MAX);
        sample_block_append(block, samples, done, count);
        done += count;
        if (block->count == SAMPLE_BLOCK_MAX)
            close_block(assembly);
    }
    assembly->profile.sample_count += samples->count;
    indexed->recording->health.samples += samples->count;
}

struct full_blocks assembly_take_blocks(struct assembly *assembly, bool all)
{
    if (all && assembly->block.count)
        close_block(assembly);

    struct full_blocks full = assembly->full;

    assembly->full = (struct full_blocks){0};
    return full;
}

void assembly_pack_blocks(const struct assembly *assembly, struct full_blocks *full,
                          struct buffer *out)
{
    struct chunk_packer *packer = full->blocks.count ? chunk_packer_new(BLOCK_LEVEL) : NULL;

    array_each (block, &full->blocks)
        profile_writer_pack(assembly->writer, packer, full->first_sequence++, block, out);
    chunk_packer_free(packer);
    full_blocks_free(full);
}

bool assembly_write_blocks(struct assembly *assembly, bool all, struct error *err)
{
    struct full_blocks full = assembly_take_blocks(assembly, all);
    struct buffer chunks = {0};

    assembly_pack_blocks(assembly, &full, &chunks);

    bool ok = profile_writer_put(assembly->writer, buffer_bytes(&chunks), err);

    buffer_free(&chunks);
    return ok;
}

/* Returns how many are left, once those that overlap are merged. */
static size_t move_to_profile_time(struct tape_gap *gaps, size_t count,
                                   const struct indexed_recording *indexed, uint64_t end_ns)
{
    for (size_t i = 0; i < count; i++)
        gaps[i] =
            (struct tape_gap){MIN(indexed_recording_profile_time(indexed, gaps[i].from_ns), end_ns),
                              MIN(indexed_recording_profile_time(indexed, gaps[i].to_ns), end_ns)};
    return gaps_merge(gaps, count);
}

void assembly_add_recording(struct assembly *assembly, const struct indexed_recording *indexed)
{
    const struct recording *recording = indexed->recording;
    struct profile_recording *row = array_add(&assembly->profile.recordings);
    struct profile_health *health = &row->health;

    row->id = recording->id;
    row->source = string_copy(recording->source);
    row->start_ns = indexed->start_ns;
    row->end_ns = MAX(row->start_ns, indexed_recording_profile_time(indexed, recording->last_ns));
    wire_copy(&tape_header_schema, &recording->header, &row->header);
    array_each (event, &row->header.events)
        array_free(&event->ids);
    wire_copy(&profile_health_schema, &recording->health, health);
    health->complete &= !health->damaged_bytes;
    health->doubts.count =
        move_to_profile_time(health->doubts.items, health->doubts.count, indexed, row->end_ns);
    health->gaps.count =
        move_to_profile_time(health->gaps.items, health->gaps.count, indexed, row->end_ns);
}
