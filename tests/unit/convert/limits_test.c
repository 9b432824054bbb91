/* Small files that unpack to far more than any real one. Each must end within 1 GiB of memory. */
#include <fcntl.h>
#include <sys/resource.h>

#include "convert/run.h"
#include "convert/timeline/timeline.h"
#include "format/bundle.h"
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

static void put_empty_row(struct buffer *out, uint32_t index UNUSED)
{
    buffer_put_u16(out, 0x0a); /* field 1, of no bytes */
}

static void put_empty_note(struct buffer *out, uint32_t index UNUSED)
{
    char *note = "";

    wire_encode(&tape_totals_schema, &(struct tape_totals){.notes = {&note, 1}}, out);
}

static void put_kernel_symbol(struct buffer *out, uint32_t index UNUSED)
{
    struct bundle_symbol symbol = {1, 1, "f"};

    wire_encode(&tape_bundle_schema, &(struct tape_bundle){.kernel_symbols = {&symbol, 1}}, out);
}

static void put_bare_sample(struct buffer *out, uint32_t index UNUSED)
{
    buffer_put(out, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, 8}, 8);
}

static void put_fork(struct buffer *out, uint32_t index UNUSED)
{
    made_fork(out, (struct record_origin){0, 5, 2, 2}, 1, 1);
}

static void put_fork_of_new_parent(struct buffer *out, uint32_t index)
{
    made_fork(out, (struct record_origin){0, 5, 2, 2}, index, index);
}

static void put_exec(struct buffer *out, uint32_t index)
{
    made_comm(out, (struct record_origin){0, 5, index, 1}, "a", true);
}

/* Each hides an earlier one, so the tree of mappings keeps a version for it. */
static void put_overlapping_mapping(struct buffer *out, uint32_t index)
{
    struct tape_mapping mapping = made_mapping("/a", (index % 4096) << 12, 4096, index);

    made_mmap(out, (struct record_origin){0, 5 + index / 4096, 2, 2}, &mapping);
}

static void put_mapping_of_new_file(struct buffer *out, uint32_t index)
{
    struct tape_mapping mapping = made_mapping("/a", (uint64_t)index << 12, 4096, 0);

    memcpy(mapping.build_id.data, &index, sizeof index);
    made_mmap(out, (struct record_origin){0, 5, 2, 2}, &mapping);
}

static void put_reading(struct buffer *out, uint32_t index)
{
    struct tape_process process = {index, .started_ns = 1, 2, 3};

    wire_encode(&tape_snapshot_schema, &(struct tape_snapshot){.processes = {&process, 1}}, out);
}

/* With no limits, each would take gigabytes, or give samples that the tape does not announce. */
static const struct flood {
    enum tape_kind kind;
    uint32_t chunks;
    void (*put)(struct buffer *out, uint32_t index);
    uint32_t count; /* in each chunk, each with its index; or 0 to fill the chunks with one */
} floods[] = {
    {TAPE_SNAPSHOT, 1, put_empty_row},
    {TAPE_SIDE_BAND, 40, put_fork},
    {TAPE_TOTALS, 3, put_empty_note},
    {TAPE_SAMPLES, 1, put_bare_sample},
    {TAPE_BUNDLE, 1, put_empty_row},
    {TAPE_BUNDLE, 6, put_kernel_symbol, 1000000},
    {TAPE_SIDE_BAND, 4, put_fork_of_new_parent, 400000},
    {TAPE_SIDE_BAND, 4, put_exec, 400000},
    {TAPE_SIDE_BAND, 4, put_overlapping_mapping, 250000},
    {TAPE_SIDE_BAND, 4, put_mapping_of_new_file, 250000},
    {TAPE_SNAPSHOT, 4, put_reading, 400000},
};

static void fill_with_repeats(const struct flood *flood, struct buffer *payload)
{
    while (payload->size < 4096)
        flood->put(payload, 0);
    for (size_t unit = payload->size; payload->size < PAYLOAD_BYTES; payload->size += unit) {
        uint8_t *room = buffer_room(payload, unit);

        memcpy(room, payload->data, unit);
    }
}

static void add_flood(const struct made_tape *tape, const struct flood *flood, FILE *file)
{
    struct chunk_header header = {.kind = (uint16_t)flood->kind,
                                  .recording = tape->id,
                                  .segment = flood->kind == TAPE_TOTALS};
    struct buffer payload = {0}, packed = {0};

    if (!flood->count)
        fill_with_repeats(flood, &payload);
    for (uint32_t index = 1; header.sequence < flood->chunks; header.sequence++) {
        if (flood->count)
            payload.size = 0;
        for (uint32_t i = 0; i < flood->count; i++)
            flood->put(&payload, index++);
        chunk_pack(tape->packer, &header, buffer_bytes(&payload), &packed);
    }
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

    int status = convert_run(3, (char *[]){"conv", "-j2", "made.zst", NULL});

    fflush(stderr);
    ck_assert(read_file_at(AT_FDCWD, "conv.log", MIB, &log));
    ck_assert_int_eq(status, 0);
    ck_assert_ptr_nonnull(strstr(buffer_string(&log), "damaged"));
    buffer_free(&log);
}

static void put_zeros(struct buffer *out, uint32_t index UNUSED)
{
    buffer_put_u64(out, 0);
}

TEST(chunks_after_a_refused_flood_of_their_kind_are_not_read)
{
    FILE *file = fopen("made.zst", "w");
    struct buffer records = {0};
    struct made_tape tape;

    made_tape_init(&tape, CALL_GRAPH_NONE);
    add_flood(&tape, &(struct flood){TAPE_SIDE_BAND, 1, put_zeros}, file);
    tape.sequences[TAPE_SIDE_BAND] = 1;
    put_fork(&records, 0);
    made_tape_header(&tape);
    made_tape_records(&tape, TAPE_SIDE_BAND, &records);
    made_tape_close(&tape, NS_PER_S);
    made_tape_flush(&tape, file);
    fclose(file);
    made_tape_free(&tape);
    buffer_free(&records);

    struct converted converted = convert_saved(1);

    ck_assert_uint_eq(converted.health->chunks_missing, 2);
    converted_free(&converted);
}

TEST(a_timeline_at_its_limit_keeps_its_past_and_doubts_the_rest)
{
    enum { PID = 2, CODE = 4096 };
    struct history history = {.timeline_limit_bytes = 16 * KIB};
    struct tape_mapping mapping = made_mapping("/a", CODE, 1, 0);
    uint32_t file = history_file(&history, &mapping);
    bool in_doubt;

    for (uint64_t ns = 1; ns <= 1000; ns++)
        array_push(&history.happenings,
                   (struct happening){ns, HAPPENING_MMAP, PID, PID, file, .start = CODE, .size = 1,
                                      .file_offset = ns});

    struct timeline *timeline = timeline_build(&history);
    uint64_t last_ns = timeline->cut_ns - 1;
    uint32_t space = timeline_task_at(timeline, PID, PID, last_ns).process->space;
    uint32_t last = spaces_mapping_at(timeline->spaces, space, last_ns, CODE, &in_doubt);

    ck_assert(timeline->is_cut);
    ck_assert_uint_eq(spaces_mapping(timeline->spaces, last)->file_offset, last_ns);
    ck_assert_uint_eq(spaces_mapping_at(timeline->spaces, space, last_ns + 1, CODE, &in_doubt), 0);
    ck_assert(in_doubt);
    timeline_free(timeline);
    history_free(&history);
}
