#include "convert/input/perf/batcher.h"

#include "format/support/file.h"

enum { MAX_BATCH_BYTES = 2 << 20, MAX_BATCH_RECORDS = 50000 };

void perf_batcher_init(struct perf_batcher *batcher, struct recording *recording, int file_fd)
{
    *batcher = (struct perf_batcher){.recording = recording, .file_fd = file_fd, .scratch_fd = -1};
}

void perf_batcher_free(struct perf_batcher *batcher)
{
    buffer_free(&batcher->unwritten);
}

bool perf_batcher_flush(struct perf_batcher *batcher, struct error *err)
{
    struct buffer *unwritten = &batcher->unwritten;

    if (!batcher->open.chunk.header.count)
        return true;
    if (unwritten->size && !scratch_file_write(batcher->scratch_fd, buffer_bytes(unwritten), err))
        return false;
    batcher->scratch_bytes += unwritten->size;
    unwritten->size = 0;
    array_push(&batcher->recording->batches, batcher->open);
    batcher->open = (struct batch){0};
    batcher->open_records = 0;
    return true;
}

static bool continues_batch(const struct perf_batcher *batcher, const struct perf_record *record)
{
    const struct chunk *chunk = &batcher->open.chunk;

    if (!chunk->header.count || batcher->open_records == MAX_BATCH_RECORDS ||
        chunk->payload_bytes + record->whole.size > MAX_BATCH_BYTES)
        return false;
    if (batcher->open.fd == batcher->scratch_fd)
        return record->unpacked;
    return !record->unpacked && record->offset == chunk_end(chunk);
}

static bool start_batch(struct perf_batcher *batcher, const struct perf_record *sample,
                        uint64_t time_ns, struct error *err)
{
    if (sample->unpacked && batcher->scratch_fd < 0) {
        batcher->scratch_fd = scratch_file_open(err);
        if (batcher->scratch_fd < 0)
            return false;
        array_push(&batcher->recording->own_fds, (uint32_t)batcher->scratch_fd);
    }
    batcher->open = (struct batch){
        .fd = sample->unpacked ? batcher->scratch_fd : batcher->file_fd,
        .chunk = {.header = {.kind = TAPE_SAMPLES, .first_ns = time_ns, .last_ns = time_ns},
                  .offset = sample->unpacked ? batcher->scratch_bytes : sample->offset},
    };
    return true;
}

static void extend_batch(struct perf_batcher *batcher, const struct perf_record *record)
{
    batcher->open.chunk.payload_bytes += (uint32_t)record->whole.size;
    batcher->open_records++;
}

bool perf_batcher_add_sample(struct perf_batcher *batcher, const struct perf_record *sample,
                             uint64_t time_ns, struct error *err)
{
    struct chunk_header *header = &batcher->open.chunk.header;

    if (!continues_batch(batcher, sample) &&
        !(perf_batcher_flush(batcher, err) && start_batch(batcher, sample, time_ns, err)))
        return false;
    if (sample->unpacked)
        buffer_put(&batcher->unwritten, sample->whole.data, sample->whole.size);
    extend_batch(batcher, sample);
    header->count++;
    header->first_ns = MIN(header->first_ns, time_ns);
    header->last_ns = MAX(header->last_ns, time_ns);
    return true;
}

void perf_batcher_pass_over(struct perf_batcher *batcher, const struct perf_record *record)
{
    if (!record->unpacked && continues_batch(batcher, record))
        extend_batch(batcher, record);
}
