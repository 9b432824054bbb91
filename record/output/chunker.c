#include "record/output/chunker.h"

#include "format/chunk.h"
#include "format/sample_delta.h"
#include "format/support/units.h"

enum {
    ZSTD_LEVEL = 3,
    FULL_CHUNK_BYTES = 2 << 20,
    MAX_CHUNK_RECORDS = 60000,
};

/* Records that wait for their chunk. */
struct open_chunk {
    enum tape_kind kind;
    struct buffer payload;
    uint64_t first_ns, last_ns;
    uint32_t records, samples;
};

/* What starts afresh at a cut. */
struct segment {
    uint32_t number;
    uint32_t chunk_counts[TAPE_KIND_END];
    uint64_t record_bytes, record_bytes_at_totals, snapshot_bytes;
    /* A chunk did not fit. Later ones may need it, so they are dropped too. */
    bool overflowed;
    bool nearly_full;
};

struct chunker {
    struct queue *queue;
    struct sink *sink;
    uint64_t recording;
    struct sample_encoder *encoder;
    struct chunk_packer *packer;
    struct buffer packed;

    struct segment segment;
    struct open_chunk side_band, samples;
    uint64_t samples_kept, samples_dropped;

    /* Side-band and snapshots since ITEM_MARK, which the next segment repeats. */
    bool carrying;
    ARRAY(struct item) carried;
};

struct chunker *chunker_new(struct queue *queue, struct sink *sink, uint64_t recording)
{
    struct chunker *chunker = NEW(struct chunker);

    chunker->queue = queue;
    chunker->sink = sink;
    chunker->recording = recording;
    chunker->encoder = sample_encoder_new();
    chunker->packer = chunk_packer_new(ZSTD_LEVEL);
    chunker->side_band.kind = TAPE_SIDE_BAND;
    chunker->samples.kind = TAPE_SAMPLES;
    return chunker;
}

static void drop_carried(struct chunker *chunker)
{
    array_each (item, &chunker->carried)
        buffer_free(&item->data);
    array_free(&chunker->carried);
}

void chunker_free(struct chunker *chunker)
{
    if (!chunker)
        return;
    drop_carried(chunker);
    buffer_free(&chunker->side_band.payload);
    buffer_free(&chunker->samples.payload);
    buffer_free(&chunker->packed);
    chunk_packer_free(chunker->packer);
    sample_encoder_free(chunker->encoder);
    free(chunker);
}

/* Into `chunker->packed`. False if the sink has no room for it. */
static bool pack(struct chunker *chunker, const struct open_chunk *chunk)
{
    const struct segment *segment = &chunker->segment;
    bool samples = chunk->kind == TAPE_SAMPLES;
    struct chunk_header header = {
        .format = CHUNK_FORMAT_TAPE,
        .kind = (uint16_t)chunk->kind,
        .recording = chunker->recording,
        .segment = segment->number,
        .sequence = segment->chunk_counts[chunk->kind],
        .first_ns = chunk->first_ns,
        .last_ns = chunk->last_ns,
        .count = chunk->samples,
        .side_band_count = samples ? segment->chunk_counts[TAPE_SIDE_BAND] : 0,
    };

    chunker->packed.size = 0;
    chunk_pack(chunker->packer, &header, buffer_bytes(&chunk->payload), &chunker->packed);
    return chunker->packed.size * (samples ? 1 : 2) <= sink_room_bytes(chunker->sink);
}

static bool put_packed(struct chunker *chunker, const struct open_chunk *chunk, struct error *err)
{
    struct segment *segment = &chunker->segment;
    size_t bytes = chunker->packed.size;

    segment->chunk_counts[chunk->kind]++;
    if (chunk->kind == TAPE_SNAPSHOT)
        segment->snapshot_bytes = MAX(segment->snapshot_bytes, 2 * bytes);
    else if (chunk->kind != TAPE_HEADER)
        segment->record_bytes += chunk->kind == TAPE_SAMPLES ? bytes : 2 * bytes;
    chunker->samples_kept += chunk->samples;
    return sink_put(chunker->sink, chunk->kind, buffer_bytes(&chunker->packed), chunk->samples,
                    err);
}

static void keep_first_half(struct open_chunk *chunk)
{
    struct cursor records = cursor_over(buffer_bytes(&chunk->payload));
    struct kernel_record record;

    chunk->records /= 2;
    chunk->samples = 0;
    for (uint32_t i = 0; i < chunk->records && kernel_record_next(&records, &record); i++)
        chunk->samples += record_stands_for_sample(record.type);
    chunk->payload.size = records.offset;
}

static bool close_chunk(struct chunker *chunker, struct open_chunk *chunk, struct error *err)
{
    struct segment *segment = &chunker->segment;
    uint32_t offered = chunk->samples;
    bool ok = true;

    if (segment->overflowed)
        chunk->records = chunk->samples = 0;
    while (chunk->records && !pack(chunker, chunk)) {
        segment->overflowed = true;
        keep_first_half(chunk);
    }
    if (chunk->records)
        ok = put_packed(chunker, chunk, err);
    chunker->samples_dropped += offered - chunk->samples;
    chunk->payload.size = chunk->records = chunk->samples = 0;
    return ok;
}

/* Side-band goes before the samples that need it. */
static bool close_chunks(struct chunker *chunker, struct error *err)
{
    return close_chunk(chunker, &chunker->side_band, err) &&
           close_chunk(chunker, &chunker->samples, err);
}

static bool add_records(struct chunker *chunker, struct open_chunk *chunk, const struct item *item,
                        struct error *err)
{
    bool full = chunk->payload.size >= FULL_CHUNK_BYTES ||
                chunk->records + item->records > MAX_CHUNK_RECORDS;

    if (full && !close_chunks(chunker, err))
        return false;
    chunk->first_ns = chunk->records ? MIN(chunk->first_ns, item->first_ns) : item->first_ns;
    chunk->last_ns = chunk->records ? MAX(chunk->last_ns, item->last_ns) : item->last_ns;
    if (chunk->kind == TAPE_SAMPLES) {
        if (!chunk->records)
            sample_encoder_start_chunk(chunker->encoder);
        sample_encoder_put(chunker->encoder, buffer_bytes(&item->data), &chunk->payload);
    } else {
        buffer_put(&chunk->payload, item->data.data, item->data.size);
    }
    chunk->records += item->records;
    chunk->samples += item->samples;
    return true;
}

static bool add_message(struct chunker *chunker, enum tape_kind kind, const struct item *item,
                        struct error *err)
{
    struct segment *segment = &chunker->segment;
    struct open_chunk chunk = {kind, item->data, item->first_ns, item->last_ns};

    if (pack(chunker, &chunk))
        return put_packed(chunker, &chunk, err);
    if (!segment->chunk_counts[kind]) {
        error_set(err, 0, false, "the %s needs %s, and --max-size leaves it %s",
                  tape_kind_name(kind), format_size(2 * chunker->packed.size).text,
                  format_size(sink_room_bytes(chunker->sink)).text);
        return fail_advice(err, "raise --max-size.");
    }
    /* The samples that wait came before it, and may still fit. */
    bool ok = close_chunks(chunker, err);

    segment->overflowed = true;
    return ok;
}

static bool add_header(struct chunker *chunker, const struct item *item, struct error *err)
{
    struct tape_header header = {0};
    size_t budget_bytes = SIZE_MAX;
    bool ok =
        wire_decode(&tape_header_schema, buffer_bytes(&item->data), &header, &budget_bytes, err);

    sample_encoder_learn(chunker->encoder, &header);
    wire_free(&tape_header_schema, &header);
    return ok && add_message(chunker, TAPE_HEADER, item, err);
}

static bool add_totals(struct chunker *chunker, const struct item *item, struct error *err)
{
    struct segment *segment = &chunker->segment;

    if (!close_chunks(chunker, err))
        return false;

    struct tape_totals totals = *item->totals;

    totals.closed = item->type != ITEM_TOTALS;
    totals.samples_kept = chunker->samples_kept;
    totals.samples_lost += chunker->samples_dropped;
    totals.samples_lost_output += chunker->samples_dropped;
    totals.chunk_counts = (u32_array){segment->chunk_counts, TAPE_KIND_END};

    /* Ending before a chunk fails to fit loses no sample, and leaves room for the last snapshot. */
    uint64_t expected_bytes = segment->record_bytes - segment->record_bytes_at_totals;

    segment->nearly_full |= sink_room_bytes(chunker->sink) <=
                            expected_bytes + expected_bytes / 4 + segment->snapshot_bytes + KIB;
    segment->record_bytes_at_totals = segment->record_bytes;
    if (!sink_put_totals(chunker->sink, &totals, err))
        return false;
    if (item->save)
        sink_save(chunker->sink);
    return true;
}

static bool add_context(struct chunker *chunker, const struct item *item, struct error *err)
{
    if (chunker->carrying) {
        struct item copy = *item;

        copy.data = (struct buffer){0};
        buffer_put(&copy.data, item->data.data, item->data.size);
        array_push(&chunker->carried, copy);
    }
    return item->type == ITEM_SIDE_BAND ? add_records(chunker, &chunker->side_band, item, err)
                                        : add_message(chunker, TAPE_SNAPSHOT, item, err);
}

static bool open_next_segment(struct chunker *chunker, const struct item *cut, struct error *err)
{
    chunker->segment = (struct segment){.number = chunker->segment.number + 1};
    chunker->carrying = false;

    bool ok = sink_next_segment(chunker->sink, err) && add_header(chunker, cut, err);

    array_each (item, &chunker->carried)
        ok = ok && add_context(chunker, item, err);
    drop_carried(chunker);
    return ok;
}

static bool add_item(struct chunker *chunker, const struct item *item, struct error *err)
{
    switch (item->type) {
    case ITEM_SAMPLES:
        return add_records(chunker, &chunker->samples, item, err);
    case ITEM_SIDE_BAND:
    case ITEM_SNAPSHOT:
        return add_context(chunker, item, err);
    case ITEM_HEADER:
        return add_header(chunker, item, err);
    case ITEM_BUNDLE:
        return sink_put_bundle(chunker->sink, item->group, buffer_bytes(&item->data), err);
    case ITEM_FORGET:
        sink_forget_bundle(chunker->sink, item->group);
        return true;
    case ITEM_TOTALS:
        return add_totals(chunker, item, err);
    case ITEM_MARK:
        chunker->carrying = true;
        return true;
    case ITEM_CUT:
        return add_totals(chunker, item, err) && open_next_segment(chunker, item, err);
    case ITEM_END:
        return add_totals(chunker, item, err) && sink_end(chunker->sink, err);
    }
    return true;
}

static void describe(const struct chunker *chunker, struct output_status *status)
{
    const struct segment *segment = &chunker->segment;
    uint64_t cut_bytes = sink_cut_bytes(chunker->sink);
    bool out_of_room = segment->overflowed || segment->nearly_full;

    status->segment = segment->number;
    status->full = out_of_room && cut_bytes == UINT64_MAX;
    /* A segment that is cut before it has records frees nothing, and the next would be the same. */
    status->wants_cut = !status->full && segment->record_bytes_at_totals &&
                        (out_of_room || segment->record_bytes >= cut_bytes);
    sink_count(chunker->sink, status);
}

void chunker_run(struct chunker *chunker)
{
    struct output_status status = {0};
    struct error err = {0};

    while (!status.ended) {
        struct item *item = queue_pop(chunker->queue);

        status.failed = status.failed || !add_item(chunker, item, &err);
        status.ended = item->type == ITEM_END;
        queue_release(chunker->queue, item);
        describe(chunker, &status);
        queue_report(chunker->queue, &status, &err);
    }
}
