/* Tapes from rec's own writer, cut and changed, must lose exactly the chunks that were hit. */
#include <fcntl.h>
#include <unistd.h>

#include "convert/run.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "record/output/writer.h"
#include "tests/unit/convert/converted.h"
#include "tests/unit/test.h"

enum { PID = 10, CODE = 0x400000, CODE_BYTES = 0x1000, BLOCK_BYTES = 4096 };

/* In second N, library N lies at CODE. So a lost mapping would leave a name that is wrong. */
struct whole_tape {
    struct buffer bytes;
    struct chunk_index index;
};

static void pass_records(struct writer *writer, enum tape_kind kind, struct buffer *record,
                         uint64_t time_ns)
{
    void *room = writer_reserve(writer, kind, record->size);

    if (!room)
        abort();
    memcpy(room, record->data, record->size);
    writer_commit(writer, kind, time_ns);
    record->size = 0;
}

static void write_second(struct writer *writer, unsigned second, unsigned samples, uint64_t *seed)
{
    struct record_origin origin = {0, second * NS_PER_S, PID, PID};
    char *path = string_printf("/absent/%u", second);
    struct tape_mapping mapping = made_mapping(path, CODE, CODE_BYTES, 0);
    struct buffer record = {0};

    made_mmap(&record, origin, &mapping);
    pass_records(writer, TAPE_SIDE_BAND, &record, origin.time_ns);
    for (unsigned i = 0; i < samples; i++) {
        uint64_t address = CODE + random_below(seed, 16);

        origin.time_ns += 1 + random_below(seed, NS_PER_S / samples - 1);
        made_sample(&record, origin, PERF_RECORD_MISC_USER, &address, 1, CALL_GRAPH_NONE);
        pass_records(writer, TAPE_SAMPLES, &record, origin.time_ns);
    }
    buffer_free(&record);
    free(path);
}

static struct whole_tape write_tape(unsigned seconds, unsigned samples_a_second)
{
    const struct console console = {"rec"};
    struct tape_process process = {PID, .before_ns = 2, .after_ns = 3, .name = "server"};
    struct tape_totals totals = {0};
    struct whole_tape tape = {0};
    struct made_tape made;
    struct writer *writer;
    uint64_t seed = 1;

    made_tape_init(&made, CALL_GRAPH_NONE);
    ASSERT_OK(writer = writer_open(&(struct output_settings){"whole.zst"}, &console, &err));
    ASSERT_OK(writer_start(writer, &made.header, &err));
    writer_snapshot(writer, &(struct tape_snapshot){{&process, 1}});
    for (unsigned second = 1; second <= seconds; second++) {
        write_second(writer, second, samples_a_second, &seed);
        totals.time_ns = (second + 1) * NS_PER_S;
        if (second < seconds)
            writer_totals(writer, &totals);
    }
    ASSERT_OK(writer_finish(writer, &totals, &(struct writer_summary){0}, &err));
    writer_free(writer);
    made_tape_free(&made);

    int fd = open("whole.zst", O_RDONLY | O_CLOEXEC);

    ck_assert(read_file_at(AT_FDCWD, "whole.zst", SIZE_MAX, &tape.bytes));
    ASSERT_OK(chunk_index_read(fd, &tape.index, &err));
    close(fd);
    return tape;
}

static void whole_tape_free(struct whole_tape *tape)
{
    buffer_free(&tape->bytes);
    chunk_index_free(&tape->index);
}

static void save(const uint8_t *data, size_t size)
{
    /* With neither in the way, no file system flushes anything. */
    unlink("made.zst");
    unlink("made.profile");

    int fd = open("made.zst", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    ck_assert(write_all(fd, data, size));
    close(fd);
}

/* Converts the saved tape, in which the bytes from `from` up to `to` are bad or absent. */
static void check_conversion(const struct whole_tape *tape, uint64_t from, uint64_t to, bool is_cut)
{
    struct converted converted = convert_saved(1);
    uint64_t whole = 0, hit = 0;

    array_each (chunk, &tape->index.chunks)
        *(chunk->offset < to && chunk_end(chunk) > from ? &hit : &whole) += chunk->header.count;
    ck_assert_msg(converted.samples.count == whole, "at byte %llu: %zu samples",
                  (unsigned long long)from, converted.samples.count);
    ck_assert(!hit || !converted.health->complete);
    ck_assert(is_cut || converted.health->damaged_bytes);
    ck_assert(is_cut || converted.health->samples_damaged == hit);
    array_each (sample, &converted.samples) {
        char name[32];

        snprintf(name, sizeof name, "%u+0x", (unsigned)(sample->time_ns / NS_PER_S));
        if (!starts_with(sample->symbol, name) || !same_string(sample->process->name, "server"))
            ck_abort_msg("at byte %llu: %s in %s, not %s", (unsigned long long)from, sample->symbol,
                         sample->process->name, name);
    }
    converted_free(&converted);
}

static void check_cut(const struct whole_tape *tape, size_t size)
{
    save(tape->bytes.data, size);
    if (size >= chunk_end(tape->index.chunks.items)) {
        check_conversion(tape, size, UINT64_MAX, true);
        return;
    }
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    ck_assert_int_eq(convert_run(2, (char *[]){"conv", "made.zst", NULL}), 1);
    ck_assert_int_ne(access("made.profile", F_OK), 0);
}

static void check_change(struct whole_tape *tape, size_t offset, size_t size, uint64_t *seed)
{
    uint8_t *copy = memory_copy(tape->bytes.data, tape->bytes.size);

    for (size_t i = offset; i < offset + size; i++)
        copy[i] ^= (uint8_t)(1 + random_below(seed, 255));
    save(copy, tape->bytes.size);
    check_conversion(tape, offset, offset + size, false);
    free(copy);
}

TEST(a_cut_at_any_offset_keeps_every_whole_chunk_with_its_names)
{
    struct whole_tape tape = write_tape(2, 3);

    for (size_t size = 0; size < tape.bytes.size; size++)
        check_cut(&tape, size);
    whole_tape_free(&tape);
}

TEST(a_changed_byte_at_any_offset_costs_only_its_chunk_and_no_name)
{
    struct whole_tape tape = write_tape(2, 3);
    uint64_t seed = 1;

    for (size_t offset = 0; offset < tape.bytes.size; offset++)
        check_change(&tape, offset, 1, &seed);
    whole_tape_free(&tape);
}

TEST(cuts_bytes_and_bad_blocks_in_a_large_tape_cost_only_their_chunks_and_no_name)
{
    struct whole_tape tape = write_tape(60, 500);
    /* The last chunks have their second copies close behind them. */
    size_t blocks = tape.bytes.size / BLOCK_BYTES - 3;
    uint64_t seed = 2;

    for (unsigned i = 0; i < 20; i++) {
        check_cut(&tape, random_below(&seed, tape.bytes.size));
        check_change(&tape, random_below(&seed, tape.bytes.size), 1, &seed);
        check_change(&tape, (i ? random_below(&seed, blocks) : 0) * BLOCK_BYTES, BLOCK_BYTES,
                     &seed);
    }
    whole_tape_free(&tape);
}
