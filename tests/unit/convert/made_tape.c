#include "tests/unit/convert/made_tape.h"

#include <elf.h>

#include "format/support/hash.h"
#include "format/support/units.h"

enum { MISC_BUILD_ID = 1 << 14 };

static size_t begin(struct buffer *out, uint32_t type, uint16_t misc)
{
    buffer_put_u32(out, type);
    buffer_put_u16(out, misc);
    buffer_put_u16(out, 0);
    return out->size - sizeof(uint64_t);
}

static void end(struct buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->size - start);

    memcpy(out->data + start + 6, &size, sizeof size);
}

static void put_task(struct buffer *out, uint32_t first, uint32_t second)
{
    buffer_put_u32(out, first);
    buffer_put_u32(out, second);
}

static void put_where(struct buffer *out, struct record_origin origin)
{
    put_task(out, origin.pid, origin.tid);
    buffer_put_u64(out, origin.time_ns);
    buffer_put_u64(out, origin.cpu);
}

static void end_with_origin(struct buffer *out, size_t start, struct record_origin origin)
{
    while ((out->size - start) % sizeof(uint64_t))
        buffer_put_u8(out, 0);
    put_where(out, origin);
    buffer_put_u64(out, origin.id ?: MADE_SIDE_BAND_ID);
    end(out, start);
}

static void put_task_record(struct buffer *out, uint32_t type, struct record_origin origin,
                            uint32_t parent_pid, uint32_t parent_tid)
{
    size_t start = begin(out, type, 0);

    put_task(out, origin.pid, parent_pid);
    put_task(out, origin.tid, parent_tid);
    buffer_put_u64(out, origin.time_ns);
    end_with_origin(out, start, origin);
}

void made_fork(struct buffer *out, struct record_origin child, uint32_t pid, uint32_t tid)
{
    put_task_record(out, PERF_RECORD_FORK, child, pid, tid);
}

void made_exit(struct buffer *out, struct record_origin origin)
{
    put_task_record(out, PERF_RECORD_EXIT, origin, 1, 1);
}

void made_comm(struct buffer *out, struct record_origin origin, const char *name, bool exec)
{
    size_t start = begin(out, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

    put_task(out, origin.pid, origin.tid);
    buffer_put(out, name, strnlen(name, 15));
    buffer_put_u8(out, 0);
    end_with_origin(out, start, origin);
}

void made_mmap(struct buffer *out, struct record_origin origin, const struct tape_mapping *mapping)
{
    size_t start = begin(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | MISC_BUILD_ID);

    put_task(out, origin.pid, origin.tid);
    buffer_put_u64(out, mapping->start);
    buffer_put_u64(out, mapping->size);
    buffer_put_u64(out, mapping->file_offset);
    buffer_put_u32(out, mapping->build_id.size);
    buffer_put(out, mapping->build_id.data, 20);
    buffer_put_u64(out, 5); /* readable and executable */
    buffer_put(out, mapping->path, strlen(mapping->path) + 1);
    end_with_origin(out, start, origin);
}

void made_lost(struct buffer *out, struct record_origin origin)
{
    size_t start = begin(out, PERF_RECORD_LOST, 0);

    buffer_put_u64(out, origin.id);
    buffer_put_u64(out, 1);
    end_with_origin(out, start, origin);
}

void made_switch(struct buffer *out, struct record_origin origin, uint16_t misc)
{
    origin.id = origin.id ?: MADE_OFF_CPU_ID;
    end_with_origin(out, begin(out, PERF_RECORD_SWITCH, misc), origin);
}

void made_sample(struct buffer *out, struct record_origin origin, uint16_t mode,
                 const uint64_t *chain, size_t depth, enum call_graph call_graph)
{
    size_t start = begin(out, PERF_RECORD_SAMPLE, mode);

    buffer_put_u64(out, origin.id ?: MADE_CLOCK_ID);
    buffer_put_u64(out, chain[0]);
    put_where(out, origin);
    if (call_graph == CALL_GRAPH_FP) {
        buffer_put_u64(out, depth + 1);
        buffer_put_u64(out,
                       mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
        buffer_put(out, chain, depth * sizeof *chain);
    }
    end(out, start);
}

struct tape_mapping made_mapping(const char *path, uint64_t start, uint64_t size, uint64_t offset)
{
    uint64_t id = hash_bytes(string_bytes(path));

    return (struct tape_mapping){start, size, offset, (char *)path,
                                 build_id_from((struct bytes){(uint8_t *)&id, sizeof id})};
}

static void add_event(struct made_tape *tape, const char *name, enum event_role role,
                      uint64_t config, uint64_t id)
{
    struct tape_event *event = array_add(&tape->header.events);
    bool chains = tape->header.call_graph == CALL_GRAPH_FP;

    *event =
        (struct tape_event){string_copy(name),
                            role,
                            PERF_TYPE_SOFTWARE,
                            config,
                            TAPE_SAMPLE_ID | PERF_SAMPLE_IP | (chains ? PERF_SAMPLE_CALLCHAIN : 0),
                            .sample_id_all = true,
                            .period = MADE_PERIOD_NS};
    for (; id < 100; id += 10)
        array_push(&event->ids, id);
}

void made_tape_init(struct made_tape *tape, enum call_graph call_graph)
{
    *tape = (struct made_tape){
        {string_copy("rec"), string_copy("host"), .machine = EM_X86_64, .start_ns = 1,
         .segment_start_ns = 1, .realtime_ns = 1700000000 * NS_PER_S, .target_kind = TARGET_SYSTEM,
         .call_graph = call_graph},
        .id = 77,
        .packer = chunk_packer_new(1),
    };
    add_event(tape, "cpu-clock", EVENT_SAMPLING, PERF_COUNT_SW_CPU_CLOCK, MADE_CLOCK_ID);
    add_event(tape, "side-band", EVENT_SIDE_BAND, PERF_COUNT_SW_DUMMY, MADE_SIDE_BAND_ID);
}

void made_tape_add_off_cpu(struct made_tape *tape)
{
    add_event(tape, "off-cpu", EVENT_OFF_CPU, PERF_COUNT_SW_CONTEXT_SWITCHES, MADE_OFF_CPU_ID);
}

void made_tape_free(struct made_tape *tape)
{
    array_each (chunk, &tape->chunks)
        buffer_free(chunk);
    array_free(&tape->chunks);
    wire_free(&tape_header_schema, &tape->header);
    wire_free(&tape_totals_schema, &tape->totals);
    chunk_packer_free(tape->packer);
}

static void add_chunk(struct made_tape *tape, struct chunk_header header, struct bytes payload)
{
    header.recording = tape->id;
    header.segment = tape->segment;
    header.sequence = tape->sequences[header.kind]++;
    chunk_pack(tape->packer, &header, payload, array_add(&tape->chunks));
}

static void add_message(struct made_tape *tape, enum tape_kind kind,
                        const struct wire_schema *schema, const void *message)
{
    struct buffer payload = {0};

    wire_encode(schema, message, &payload);
    add_chunk(tape, (struct chunk_header){.kind = kind}, buffer_bytes(&payload));
    buffer_free(&payload);
}

void made_tape_header(struct made_tape *tape)
{
    add_message(tape, TAPE_HEADER, &tape_header_schema, &tape->header);
}

void made_tape_reading(struct made_tape *tape, const struct tape_process *process)
{
    struct tape_snapshot snapshot = {{(struct tape_process *)process, 1}};

    add_message(tape, TAPE_SNAPSHOT, &tape_snapshot_schema, &snapshot);
}

void made_tape_bundle(struct made_tape *tape, const struct tape_bundle *bundle)
{
    add_message(tape, TAPE_BUNDLE, &tape_bundle_schema, bundle);
}

void made_tape_records(struct made_tape *tape, enum tape_kind kind, struct buffer *records)
{
    struct chunk_header header = {.kind = kind, .first_ns = UINT64_MAX};
    struct cursor cursor = cursor_over(buffer_bytes(records));
    struct kernel_record record;

    if (!records->size)
        return;
    while (kernel_record_next(&cursor, &record) && record.body.data) {
        bool is_sample = record.type == PERF_RECORD_SAMPLE;
        uint64_t time_ns = word_at(record.body, is_sample ? 3 : record.body.size / 8 - 3);

        header.first_ns = MIN(header.first_ns, time_ns);
        header.last_ns = MAX(header.last_ns, time_ns);
        header.count += is_sample;
    }
    if (kind == TAPE_SAMPLES)
        header.side_band_count = tape->sequences[TAPE_SIDE_BAND];
    tape->totals.samples_kept += header.count;
    add_chunk(tape, header, buffer_bytes(records));
    records->size = 0;
}

void made_tape_close(struct made_tape *tape, uint64_t time_ns)
{
    tape->totals.time_ns = time_ns;
    tape->totals.closed = true;
    for (size_t kind = 0; kind < TAPE_KIND_END; kind++)
        array_push(&tape->totals.chunk_counts, tape->sequences[kind]);
    add_message(tape, TAPE_TOTALS, &tape_totals_schema, &tape->totals);
    wire_free(&tape_totals_schema, &tape->totals);
    memset(tape->sequences, 0, sizeof tape->sequences);
    tape->segment++;
    tape->header.realtime_ns += time_ns - tape->header.segment_start_ns;
    tape->header.segment_start_ns = time_ns;
}

void made_tape_flush(struct made_tape *tape, FILE *file)
{
    array_each (chunk, &tape->chunks) {
        if (chunk->size && fwrite(chunk->data, chunk->size, 1, file) != 1)
            abort();
        buffer_free(chunk);
    }
    tape->chunks.count = 0;
}
