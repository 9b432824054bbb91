/* Any bytes as a perf.data. Each batch must hold the samples that it claims. */
#include <sys/mman.h>
#include <unistd.h>

#include "convert/input/perf/perf_source.h"
#include "format/support/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_batches(const struct recording *recording)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();

    array_each (batch, &recording->batches) {
        struct bytes payload;
        struct kernel_record record;
        uint32_t samples = 0;

        if (!chunk_unpack(unpacker, batch->fd, &batch->chunk, &payload, &(struct error){0}))
            abort();

        struct cursor records = cursor_over(payload);

        while (kernel_record_next(&records, &record))
            samples += record.type == PERF_RECORD_SAMPLE;
        if (records.failed || samples != batch->chunk.header.count)
            abort();
    }
    chunk_unpacker_free(unpacker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct console console = {.tool = "fuzz", .quiet = true};
    const struct input_file file = {.name = "input", .fd = memfd_create("input", 0)};

    if (!write_all(file.fd, data, size))
        abort();

    struct recording *recording = perf_source_read(&file, &console, &(struct error){0});

    if (recording)
        check_batches(recording);
    recording_free(recording);
    close(file.fd);
    return 0;
}
