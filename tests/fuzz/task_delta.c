/* A side-band payload: any bytes must decode safely, and any records must come back as they were.
 */
#include "format/task_delta.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { REPEATS = 150, MAX_REPEATED_BYTES = 512 };

static void check_round_trip(struct bytes plain, struct bytes coded)
{
    struct cursor expected = cursor_over(plain), records = cursor_over(coded);
    struct task_decoder decoder = {0};
    struct kernel_record record, found;

    while (kernel_record_next(&expected, &record))
        if (!task_decoder_next(&decoder, &records, &found) || found.type != record.type ||
            found.misc != record.misc || found.body.size != record.body.size ||
            (found.body.size && memcmp(found.body.data, record.body.data, found.body.size) != 0))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor records = cursor_over((struct bytes){data, size});
    struct task_decoder decoder = {0};
    struct buffer plain = {0}, coded = {0};
    struct kernel_record record;

    while (task_decoder_next(&decoder, &records, &record))
        ;
    for (size_t i = 0; i < REPEATS && size <= MAX_REPEATED_BYTES; i++)
        buffer_put(&plain, data, size);
    if (task_delta_encode(buffer_bytes(&plain), &coded))
        check_round_trip(buffer_bytes(&plain), buffer_bytes(&coded));
    buffer_free(&plain);
    buffer_free(&coded);
    return 0;
}
