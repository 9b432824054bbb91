/* mask-tape IN OUT: masks a tape of --call-graph dwarf afterwards, as rec would have. */
#include <errno.h>
#include <stdio.h>

#include "format/sample_delta.h"
#include "format/support/console.h"
#include "record/mask/sample_mask.h"
#include "tests/tools/loaded_tape.h"

static void mask_samples(const struct loaded_tape *tape, struct loaded_chunk *chunk)
{
    static uint8_t room[UINT16_MAX];
    struct sample_layouts *layouts = sample_layouts_new(&tape->header);
    struct sample_encoder *encoder = sample_encoder_new();

    array_each (record, &chunk->records) {
        const struct tape_event *event = loaded_tape_event(tape, record);
        struct kernel_record masked = *record;
        struct kernel_sample sample;

        if (event && kernel_sample_parse(event, record, &sample))
            masked = mask_sample(tape->spaces, &tape->header, event, record, &sample, room);
        sample_encoder_put(encoder, layouts, &masked);
    }
    chunk->payload.size = 0;
    sample_encoder_finish(encoder, &chunk->payload);
    sample_encoder_free(encoder);
    sample_layouts_free(layouts);
}

static bool write_masked(struct loaded_tape *tape, const char *path, struct error *err)
{
    struct chunk_packer *packer = chunk_packer_new(1);
    struct buffer out = {0};

    array_each (event, &tape->header.events)
        event->masked = true;
    array_each (chunk, &tape->chunks) {
        if (chunk->header.kind == TAPE_HEADER) {
            chunk->payload.size = 0;
            wire_encode(&tape_header_schema, &tape->header, &chunk->payload);
        } else if (chunk->header.kind == TAPE_SAMPLES) {
            mask_samples(tape, chunk);
        }
        chunk_pack(packer, &chunk->header, buffer_bytes(&chunk->payload), &out);
    }

    FILE *file = fopen(path, "we");
    bool ok = file && fwrite(out.data, 1, out.size, file) == out.size;

    ok = file && fclose(file) == 0 && ok;
    chunk_packer_free(packer);
    buffer_free(&out);
    return ok || fail_errno(err, errno, "cannot write %s", path);
}

int main(int argc, char **argv)
{
    static struct loaded_tape tape;
    struct console console = {"mask-tape"};
    struct error err = {0};

    if (argc != 3)
        return 2;
    if (!loaded_tape_read(&tape, argv[1], &err) || !write_masked(&tape, argv[2], &err))
        return console_fail(&console, &err);
    return 0;
}
