#include "convert/input/batch.h"

#include "format/sample_delta.h"

/* More than a chunk of the largest size holds of the smallest real record. */
enum { MAX_RECORDS = 1 << 20 };

struct batch_reader {
    struct chunk_unpacker *unpacker;
    struct sample_decoder *decoder;
    const struct recording *recording;
    uint64_t batch_time_ns;
    struct cursor records;
    struct buffer chain;
    size_t records_left, samples_left;
};

struct batch_reader *batch_reader_new(void)
{
    struct batch_reader *reader = NEW(struct batch_reader);

    reader->unpacker = chunk_unpacker_new();
    reader->decoder = sample_decoder_new();
    return reader;
}

void batch_reader_free(struct batch_reader *reader)
{
    if (!reader)
        return;
    chunk_unpacker_free(reader->unpacker);
    sample_decoder_free(reader->decoder);
    buffer_free(&reader->chain);
    free(reader);
}

bool batch_reader_open(struct batch_reader *reader, const struct recording *recording,
                       const struct batch *batch, struct error *err)
{
    struct bytes payload = {0};
    bool ok = batch->chunk.header.count <= MAX_RECORDS
                  ? chunk_unpack(reader->unpacker, batch->fd, &batch->chunk, &payload, err)
                  : fail(err, "it claims more than %d samples", MAX_RECORDS);

    reader->recording = recording;
    reader->batch_time_ns = batch->chunk.header.first_ns;
    reader->records = cursor_over(payload);
    reader->records.failed = !ok;
    reader->records_left = MAX_RECORDS;
    reader->samples_left = batch->chunk.header.count;
    sample_decoder_start_chunk(reader->decoder);
    return ok;
}

void batch_item_parse(struct batch_item *item, const struct recording *recording, uint64_t time_ns)
{
    struct record_origin *origin = &item->sample.origin;
    const struct tape_event *event = recording_event_of(recording, &item->record);

    item->event = event;
    if (item->record.type == PERF_RECORD_SAMPLE)
        item->readable = event && kernel_sample_parse(event, &item->record, &item->sample);
    else
        item->readable = event && kernel_origin_parse(event, &item->record, origin);
    if (!item->readable)
        item->sample = (struct kernel_sample){{.pid = UINT32_MAX, .tid = UINT32_MAX}};
    if (!item->readable || !(event->sample_type & PERF_SAMPLE_TIME))
        origin->time_ns = time_ns;
    if (!item->readable || !(event->sample_type & PERF_SAMPLE_CPU))
        origin->cpu = CPU_UNKNOWN;
}

bool batch_reader_next(struct batch_reader *reader, struct batch_item *item)
{
    if (!sample_decoder_next(reader->decoder, &reader->records, &item->record))
        return false;
    if (!reader->records_left-- ||
        (item->record.type == PERF_RECORD_SAMPLE && !reader->samples_left--)) {
        reader->records.failed = true;
        return false;
    }
    batch_item_parse(item, reader->recording, reader->batch_time_ns);
    if (item->record.type == PERF_RECORD_SAMPLE)
        deferred_chains_complete(&reader->recording->deferred, &item->sample, &reader->chain);
    return true;
}

bool batch_reader_was_whole(const struct batch_reader *reader)
{
    return !reader->records.failed;
}
