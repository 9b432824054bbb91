/* Small files that unpack to far more than any real one. Each must end within 1 GiB of memory. */
#include <fcntl.h>
#include <sys/resource.h>

#include "convert/run.h"
#include "format/support/file.h"
#include "format/support/units.h"
#include "tests/unit/convert/converted.h"
#include "tests/unit/test.h"

enum { PAYLOAD_BYTES = 30 << 20 };

static void limit_memory(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    SKIP("a sanitizer needs more memory than the limit");
#endif
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){GIB, GIB}), 0);
}

static void put_empty_row(struct buffer *out)
{
    buffer_put_u16(out, 0x0a); /* field 1, of no bytes */
}

static void put_fork(struct buffer *out)
{
    made_fork(out, (struct record_origin){0, 5, 2, 2}, 1, 1);
}

static void put_bare_sample(struct buffer *out)
{
    buffer_put(out, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, 8}, 8);
}

/* With no limits, each would take gigabytes, or give samples that the tape does not announce. */
static const struct flood {
    enum tape_kind kind;
    uint32_t chunks;
    void (*put)(struct buffer *out);
} floods[] = {
    {TAPE_SNAPSHOT, 1, put_empty_row},
    {TAPE_SIDE_BAND, 40, put_fork},
    {TAPE_SAMPLES, 1, put_bare_sample},
    {TAPE_BUNDLE, 1, put_empty_row},
};

static void add_flood(const struct made_tape *tape, const struct flood *flood, FILE *file)
{
    struct chunk_header header = {.kind = (uint16_t)flood->kind, .recording = tape->id};
    struct buffer payload = {0}, packed = {0};

    while (payload.size < 4096)
        flood->put(&payload);
    for (size_t unit = payload.size; payload.size < PAYLOAD_BYTES; payload.size += unit) {
        uint8_t *room = buffer_room(&payload, unit);

        memcpy(room, payload.data, unit);
    }
    for (; header.sequence < flood->chunks; header.sequence++)
        chunk_pack(tape->packer, &header, buffer_bytes(&payload), &packed);
    ck_assert_uint_eq(fwrite(packed.data, packed.size, 1, file), 1);
    buffer_free(&payload);
    buffer_free(&packed);
}

TEST_EACH(a_flood_in_a_tape_is_refused_with_a_reason, COUNT_OF(floods))
{
    FILE *file = fopen("made.zst", "w");
    struct buffer log = {0};
    struct made_tape tape;

    limit_memory();
    made_tape_init(&tape, CALL_GRAPH_NONE);
    made_tape_header(&tape);
    made_tape_close(&tape, NS_PER_S);
    made_tape_flush(&tape, file);
    add_flood(&tape, &floods[_i], file);
    fclose(file);
    made_tape_free(&tape);

    ck_assert_ptr_nonnull(freopen("conv.log", "w", stderr));

    int status = convert_run(4, (char *[]){"conv", "-j2", "--strict", "made.zst", NULL});

    fflush(stderr);
    ck_assert(read_file_at(AT_FDCWD, "conv.log", MIB, &log));
    ck_assert_int_eq(status, 1);
    ck_assert_ptr_nonnull(strstr(buffer_string(&log), "damaged"));
    buffer_free(&log);
}
