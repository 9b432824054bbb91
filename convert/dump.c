#include "convert/dump.h"

#include <inttypes.h>

#include "convert/input/batch.h"
#include "convert/input/perf/perf_source.h"
#include "format/support/text.h"
#include "format/support/units.h"

static void put_quoted(struct buffer *line, const char *label, const char *text)
{
    buffer_printf(line, " %s=\"", label);
    text_put_printable(line, text);
    buffer_put_u8(line, '"');
}

static void put_sample(struct buffer *line, const struct batch_item *item)
{
    const struct kernel_sample *sample = &item->sample;

    put_quoted(line, "event", or_empty(item->event->name));
    buffer_printf(line, " mode=%u ip=0x%" PRIx64 " period=%" PRIu64,
                  item->record.misc & PERF_RECORD_MISC_CPUMODE_MASK, sample->ip, sample->period);
    if (sample->cgroup)
        buffer_printf(line, " cgroup=%" PRIu64, sample->cgroup);
    if (sample->stack.size)
        buffer_printf(line, " stack_bytes=%zu", sample->stack.size);
    for (size_t i = 0; i < sample->callchain.size / sizeof(uint64_t); i++)
        buffer_printf(line, "%s0x%" PRIx64, i ? "," : " chain=", word_at(sample->callchain, i));
}

static void put_task(struct buffer *line, const struct batch_item *item)
{
    struct kernel_task task;

    if (kernel_task_parse(&item->record, &task))
        buffer_printf(line, " task=%d/%d parent=%d/%d", (int)task.pid, (int)task.tid,
                      (int)task.parent_pid, (int)task.parent_tid);
}

static void put_comm(struct buffer *line, const struct batch_item *item)
{
    struct kernel_comm comm;

    if (!kernel_comm_parse(&item->record, &comm))
        return;
    buffer_printf(line, " task=%d/%d%s", (int)comm.pid, (int)comm.tid, comm.exec ? " exec" : "");
    put_quoted(line, "name", comm.name);
}

static void put_mmap(struct buffer *line, const struct batch_item *item)
{
    struct kernel_mmap map;
    const struct tape_mapping *mapping = &map.mapping;

    if (!kernel_mmap_parse(&item->record, &map))
        return;
    buffer_printf(line, " task=%d/%d start=0x%" PRIx64 " size=0x%" PRIx64 " offset=0x%" PRIx64,
                  (int)map.pid, (int)map.tid, mapping->start, mapping->size, mapping->file_offset);
    if (mapping->build_id.size) {
        buffer_put_string(line, " build_id=");
        buffer_put_hex(line, build_id_bytes(&mapping->build_id));
    } else {
        buffer_printf(line, " device=%u:%u inode=%" PRIu64, mapping->major, mapping->minor,
                      mapping->inode);
    }
    put_quoted(line, "path", mapping->path);
}

static void put_lost(struct buffer *line, const struct batch_item *item)
{
    buffer_printf(line, " count=%" PRIu64, kernel_lost_count(&item->record));
}

static void put_switch(struct buffer *line, const struct batch_item *item)
{
    buffer_put_string(line, item->record.misc & PERF_RECORD_MISC_SWITCH_OUT ? " out" : " in");
    if (item->record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        buffer_put_string(line, " preempted");
}

static const struct {
    const char *name;
    void (*put)(struct buffer *line, const struct batch_item *item);
} record_types[] = {
    [PERF_RECORD_MMAP] = {"MMAP", put_mmap},
    [PERF_RECORD_LOST] = {"LOST", put_lost},
    [PERF_RECORD_COMM] = {"COMM", put_comm},
    [PERF_RECORD_EXIT] = {"EXIT", put_task},
    [PERF_RECORD_THROTTLE] = {"THROTTLE"},
    [PERF_RECORD_UNTHROTTLE] = {"UNTHROTTLE"},
    [PERF_RECORD_FORK] = {"FORK", put_task},
    [PERF_RECORD_SAMPLE] = {"SAMPLE", put_sample},
    [PERF_RECORD_MMAP2] = {"MMAP2", put_mmap},
    [PERF_RECORD_LOST_SAMPLES] = {"LOST_SAMPLES", put_lost},
    [PERF_RECORD_SWITCH] = {"SWITCH", put_switch},
    [PERF_RECORD_SWITCH_CPU_WIDE] = {"SWITCH_CPU_WIDE", put_switch},
};

static void print_item(const struct batch_item *item)
{
    const struct record_origin *origin = &item->sample.origin;
    uint32_t type = item->record.type;
    bool known = type < COUNT_OF(record_types) && record_types[type].name;
    struct buffer line = {0};
    struct bytes frames = interpreted_frames_of(&item->record).words;

    if (known)
        buffer_printf(&line, "  %s", record_types[type].name);
    else if (type == RECORD_INTERPRETED_CODE)
        buffer_printf(&line, "  INTERPRETED_CODE code=0x%" PRIx64 " bytes=%zu",
                      cursor_u64(&(struct cursor){item->record.body.data, item->record.body.size}),
                      item->record.body.size);
    else
        buffer_printf(&line, "  TYPE_%u bytes=%zu", type, item->record.body.size);
    if (item->readable)
        buffer_printf(&line, " time=%" PRIu64 ".%09" PRIu64 " cpu=%d pid=%d tid=%d id=%" PRIu64,
                      origin->time_ns / NS_PER_S, origin->time_ns % NS_PER_S, (int)origin->cpu,
                      (int)origin->pid, (int)origin->tid, origin->id);
    else
        buffer_put_string(&line, " unreadable");
    if (known && item->readable && record_types[type].put)
        record_types[type].put(&line, item);
    for (size_t i = 0; type == PERF_RECORD_SAMPLE && i < frames.size / sizeof(uint64_t); i++)
        buffer_printf(&line, "%s0x%" PRIx64, i ? "," : " interpreted=", word_at(frames, i));
    puts(buffer_string(&line));
    buffer_free(&line);
}

static const struct recording *recording_with(const struct inputs *inputs, uint64_t id,
                                              const char *source)
{
    array_each (recording, &inputs->recordings)
        if (source ? same_string((*recording)->source, source) : (*recording)->id == id)
            return *recording;
    return NULL;
}

static bool print_message(const struct wire_schema *schema, int fd, const struct chunk *chunk,
                          struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    void *message = memory_zeroed(1, schema->struct_size);
    size_t budget_bytes = 256 * MIB;
    struct bytes payload;
    bool ok = chunk_unpack(unpacker, fd, chunk, &payload, err) &&
              wire_decode(schema, payload, message, &budget_bytes, err);

    if (ok)
        wire_print(schema, message, 2, stdout);
    wire_free(schema, message);
    free(message);
    chunk_unpacker_free(unpacker);
    return ok;
}

static bool print_records(const struct recording *recording, const struct batch *batch,
                          struct error *err)
{
    struct batch_reader *reader = batch_reader_new();
    struct batch_item item;
    bool ok = batch_reader_open(reader, recording, batch, err);

    while (batch_reader_next(reader, &item))
        print_item(&item);
    ok = ok && (batch_reader_was_whole(reader) || fail(err, "the rest is no record"));
    batch_reader_free(reader);
    return ok;
}

static void print_chunk(const struct inputs *inputs, int fd, const struct chunk *chunk)
{
    static const struct wire_schema *const schemas[TAPE_KIND_END] = {
        [TAPE_HEADER] = &tape_header_schema,
        [TAPE_SNAPSHOT] = &tape_snapshot_schema,
        [TAPE_BUNDLE] = &tape_bundle_schema,
        [TAPE_TOTALS] = &tape_totals_schema,
    };
    const struct chunk_header *header = &chunk->header;
    struct error err;
    bool ok = true;

    printf("chunk %s offset=%" PRIu64 " bytes=%" PRIu64 " unpacked=%u recording=%016" PRIx64
           " segment=%u sequence=%u samples=%u\n",
           tape_kind_name(header->kind), chunk->offset, chunk_end(chunk) - chunk->offset,
           chunk->payload_bytes, header->recording, header->segment, header->sequence,
           header->count);
    if (header->kind == TAPE_SIDE_BAND || header->kind == TAPE_SAMPLES)
        ok = print_records(recording_with(inputs, header->recording, NULL),
                           &(struct batch){fd, *chunk}, &err);
    else if (header->kind < TAPE_KIND_END && schemas[header->kind])
        ok = print_message(schemas[header->kind], fd, chunk, &err);
    if (!ok)
        printf("  damaged: %s\n", err.cause);
}

static void print_damage(uint64_t from, uint64_t to)
{
    if (to > from)
        printf("damage offset=%" PRIu64 " bytes=%" PRIu64 "\n", from, to - from);
}

static bool dump_tape(const struct inputs *inputs, const struct input_file *file, struct error *err)
{
    struct chunk_index index;
    uint64_t end = 0;
    bool ok = chunk_index_read(file->fd, &index, err);

    array_each (chunk, &index.chunks) {
        if (chunk->header.format != CHUNK_FORMAT_TAPE ||
            !recording_with(inputs, chunk->header.recording, NULL))
            continue;
        print_damage(end, chunk->offset);
        print_chunk(inputs, file->fd, chunk);
        end = chunk_end(chunk);
    }
    print_damage(end, index.file_bytes);
    chunk_index_free(&index);
    return ok || fail_context(err, "%s", file->name);
}

static void print_perf_record(void *recording, const struct kernel_record *record)
{
    struct batch_item item = {*record};

    batch_item_parse(&item, recording, 0);
    print_item(&item);
}

bool dump_inputs(const struct inputs *inputs, struct error *err)
{
    bool ok = true;

    for (const struct input_file *file = inputs->files;
         ok && file < inputs->files + inputs->file_count; file++) {
        const struct recording *recording = recording_with(inputs, 0, file->name);

        if (file->kind != FILE_PERF_DATA) {
            ok = dump_tape(inputs, file, err);
        } else if (recording) {
            puts("header");
            wire_print(&tape_header_schema, &recording->header, 2, stdout);
            puts("records");
            ok = perf_source_visit(file, print_perf_record, (void *)recording, err);
        }
    }
    return ok;
}
