#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "convert/input/batch.h"
#include "convert/input/perf/layout.h"
#include "convert/input/perf/perf_source.h"
#include "format/generic_event.h"
#include "format/support/file.h"
#include "tests/unit/test.h"

#define SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum { PID = 70, FIRST_ID = 500, SAMPLE_BYTES = 40, FEATURE_EVENT_DESC = 12 };

static size_t begin_record(struct buffer *out, uint32_t type, uint16_t misc)
{
    buffer_put_u32(out, type);
    buffer_put_u32(out, misc);
    return out->size - sizeof(struct perf_event_header);
}

static void end_record(struct buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->size - start);

    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void put_words(struct buffer *out, size_t count, const uint64_t *words)
{
    buffer_put(out, words, count * sizeof *words);
}

#define PUT_WORDS(out, ...)                                                                        \
    put_words(out, COUNT_OF(((uint64_t[]){__VA_ARGS__})), (uint64_t[]){__VA_ARGS__})
#define TASK ((uint64_t)PID << 32 | PID)

static void put_name(struct buffer *out, const char *name)
{
    char padded[32] = {0};

    snprintf(padded, sizeof padded, "%s", name);
    buffer_put(out, padded, sizeof padded);
}

static void end_side_band(struct buffer *out, size_t start, uint64_t time_ns)
{
    PUT_WORDS(out, TASK, time_ns, FIRST_ID);
    end_record(out, start);
}

static void put_event(struct buffer *out, struct perf_event_attr attr, uint64_t id)
{
    size_t start = begin_record(out, PERF_OWN_ATTR, 0);

    attr.size = sizeof attr;
    attr.sample_type |= SAMPLE_TYPE;
    attr.sample_id_all = true;
    buffer_put(out, &attr, sizeof attr);
    buffer_put_u64(out, id);
    end_record(out, start);
}

static struct buffer begin_pipe(struct perf_event_attr attr)
{
    struct buffer out = {0};

    buffer_put_string(&out, "PERFILE2");
    buffer_put_u64(&out, 16);
    put_event(&out, attr, FIRST_ID);
    return out;
}

static const struct perf_event_attr cpu_clock = {.type = PERF_TYPE_SOFTWARE, .sample_period = 1000};

static void put_samples(struct buffer *out, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t start = begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

        PUT_WORDS(out, FIRST_ID, 0x1000 + i, TASK, 100 + i);
        end_record(out, start);
    }
}

static void put_mapping(struct buffer *out, const char *path, uint64_t inode, uint64_t time_ns)
{
    size_t start = begin_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);

    PUT_WORDS(out, TASK, 0x1000, 0x1000, 0, 8, inode, 0, PROT_EXEC);
    put_name(out, path);
    end_side_band(out, start, time_ns);
}

static void put_build_id(struct buffer *out, const char *path, const char *id)
{
    size_t start = begin_record(out, PERF_OWN_BUILD_ID, PERF_RECORD_MISC_USER);
    char padded[24] = {0};

    snprintf(padded, sizeof padded, "%s", id);
    buffer_put_u32(out, UINT32_MAX);
    buffer_put(out, padded, sizeof padded);
    put_name(out, path);
    end_record(out, start);
}

/* One zstd stream, cut every `piece_bytes` into compressed records. Takes `plain`. */
static void put_compressed(struct buffer *out, struct buffer *plain, size_t piece_bytes)
{
    size_t bound = ZSTD_compressBound(plain->size);
    uint8_t *packed = memory_alloc(bound);
    size_t size = ZSTD_compress(packed, bound, plain->data, plain->size, 1);

    for (size_t at = 0; at < size; at += piece_bytes) {
        size_t start = begin_record(out, PERF_OWN_COMPRESSED, 0);

        buffer_put(out, packed + at, MIN(piece_bytes, size - at));
        end_record(out, start);
    }
    free(packed);
    buffer_free(plain);
}

static struct input_file input = {.name = "perf.data", .fd = -1};

static struct recording *read_bytes(struct bytes bytes, struct error *err)
{
    close_fd(&input.fd);
    input.fd = memfd_create("perf.data", 0);
    ck_assert(write_all(input.fd, bytes.data, bytes.size));
    return perf_source_read(&input, &(struct console){.tool = "conv", .quiet = true}, err);
}

/* Takes `file`. */
static struct recording *read_file(struct buffer *file)
{
    struct recording *recording;

    ASSERT_OK(recording = read_bytes(buffer_bytes(file), &err));
    buffer_free(file);
    return recording;
}

/* As the second pass finds them. Their addresses must count up from the first. */
static size_t samples_in(const struct recording *recording)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    size_t total = 0;

    array_each (batch, &recording->batches) {
        struct bytes payload;
        struct kernel_record record;
        struct kernel_sample sample;
        size_t before = total;

        ASSERT_OK(chunk_unpack(unpacker, batch->fd, &batch->chunk, &payload, &err));

        struct cursor records = cursor_over(payload);

        while (kernel_record_next(&records, &record))
            total += record.type == PERF_RECORD_SAMPLE &&
                     kernel_sample_parse(recording->header.events.items, &record, &sample) &&
                     sample.ip == 0x1000 + total;
        ck_assert(!records.failed);
        ck_assert_uint_eq(total - before, batch->chunk.header.count);
        ck_assert_uint_lt(total - before, SAMPLE_BLOCK_MAX);
    }
    chunk_unpacker_free(unpacker);
    return total;
}

TEST(a_perf_pipe_that_is_cut_anywhere_gives_its_whole_samples)
{
    struct buffer file = begin_pipe(cpu_clock);
    size_t first_sample = file.size;

    put_samples(&file, 5);
    for (size_t size = 0; size <= file.size; size++) {
        struct error err = {0};
        struct recording *recording = read_bytes((struct bytes){file.data, size}, &err);

        ck_assert_int_eq(recording != NULL, size >= first_sample);
        if (!recording)
            continue;
        ck_assert_uint_eq(samples_in(recording), (size - first_sample) / SAMPLE_BYTES);
        ck_assert_int_eq(recording->health.unfinished, (size - first_sample) % SAMPLE_BYTES != 0);
        recording_free(recording);
    }
    buffer_free(&file);
}

TEST_EACH(perf_samples_come_out_in_bounded_batches_however_they_were_compressed, 4)
{
    static const size_t piece_bytes[] = {0, 7, 1000, 65000};
    struct buffer file = begin_pipe(cpu_clock), plain = {0};

    put_samples(_i ? &plain : &file, 150000);
    if (_i)
        put_compressed(&file, &plain, piece_bytes[_i]);

    struct recording *recording = read_file(&file);

    ck_assert_uint_eq(samples_in(recording), 150000);
    ck_assert(recording->health.complete);
    ck_assert_uint_eq(recording->last_ns - recording->first_ns, 149999);
    recording_free(recording);
}

/* As perf does it: blocks of whole records, and no end to the frame. */
static void put_flushed_samples(struct buffer *packed, ZSTD_CCtx *zstd, size_t count)
{
    struct buffer plain = {0};

    put_samples(&plain, count);

    size_t bound = ZSTD_compressBound(plain.size);
    ZSTD_outBuffer out = {buffer_room(packed, bound), bound, 0};
    ZSTD_inBuffer in = {plain.data, plain.size, 0};

    ck_assert_uint_eq(ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush), 0);
    packed->size += out.pos;
    buffer_free(&plain);
}

TEST_EACH(a_block_that_perf_left_half_written_is_told_from_a_cut, 2)
{
    struct buffer file = begin_pipe(cpu_clock), packed = {0};
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    size_t start = begin_record(&file, PERF_OWN_COMPRESSED, 0), unwritten_bytes = _i ? 20 : 0;

    put_flushed_samples(&packed, zstd, 100);
    put_flushed_samples(&packed, zstd, 1000);
    buffer_put(&file, packed.data, packed.size - unwritten_bytes);
    end_record(&file, start);

    struct recording *recording = read_file(&file);

    ck_assert_uint_eq(recording->batches.items[0].chunk.header.count, _i ? 100 : 1100);
    ck_assert(!recording->health.unfinished);
    ck_assert_int_eq(recording->health.complete, !_i);
    ck_assert_uint_eq(recording->header.notes.count, _i);
    ck_assert(!_i || strstr(recording->header.notes.items[0], "compressed data unwritten"));
    recording_free(recording);
    ZSTD_freeCCtx(zstd);
    buffer_free(&packed);
}

TEST(what_follows_damage_in_a_perf_file_is_counted)
{
    struct buffer file = begin_pipe(cpu_clock);

    put_samples(&file, 3);
    buffer_put_string(&file, "[ perf record: Woken up ]");

    struct recording *recording = read_file(&file);

    ck_assert_uint_eq(samples_in(recording), 3);
    ck_assert_uint_eq(recording->health.damaged_bytes, 25);
    ck_assert(!recording->health.complete);
    recording_free(recording);
}

TEST(a_small_perf_file_cannot_unpack_into_much_memory)
{
    struct buffer file = begin_pipe(cpu_clock), plain = {0};

    for (int i = 0; i < 50000; i++)
        put_mapping(&plain, "/bin/a", 1, 5);
    put_compressed(&file, &plain, 60000);
    ASSERT_FAILS(read_bytes(buffer_bytes(&file), &err), "more records than");
    buffer_free(&file);
}

TEST(a_perf_file_has_the_memory_budget_of_a_tape)
{
    struct buffer file = begin_pipe(cpu_clock), plain = {0};

    for (uint64_t inode = 1; inode <= 400000; inode++)
        put_mapping(&plain, "/bin/a", inode, 5);
    put_compressed(&file, &plain, 60000);
    put_samples(&file, 10000); /* so that the file has a byte for each record */
    ASSERT_FAILS(read_bytes(buffer_bytes(&file), &err), "more memory than");
    buffer_free(&file);
}

TEST(perfs_build_ids_reach_the_mappings_unless_the_file_was_replaced)
{
    struct buffer file = begin_pipe(cpu_clock);

    put_mapping(&file, "/bin/running", 1, 0);
    put_mapping(&file, "/bin/started", 2, 5);
    put_mapping(&file, "/bin/replaced", 3, 6);
    put_mapping(&file, "/bin/replaced", 4, 7);
    put_build_id(&file, "/bin/running", "twenty bytes of hash");
    put_build_id(&file, "/bin/started", "eight by");
    put_build_id(&file, "/bin/replaced", "the last one's hash.");

    struct recording *recording = read_file(&file);
    const struct history *history = &recording->history;

    ck_assert_uint_eq(history->readings.count, 1);
    ck_assert_uint_eq(history->readings.items[0].mappings.items[0].build_id.size, 20);
    ck_assert_uint_eq(history->happenings.count, 3);
    array_each (happening, &history->happenings)
        ck_assert_uint_eq(history->files.items[happening->file].build_id.size,
                          happening->time_ns == 5 ? 8 : 0);
    recording_free(recording);
}

TEST_EACH(a_loss_that_perf_reports_twice_counts_once, 2)
{
    struct perf_event_attr attr = cpu_clock;

    attr.read_format = _i ? 1 << 4 : 0; /* PERF_FORMAT_LOST */

    struct buffer file = begin_pipe(attr);
    size_t start = begin_record(&file, PERF_RECORD_LOST, 0);

    PUT_WORDS(&file, FIRST_ID, 30);
    end_side_band(&file, start, 5);
    start = begin_record(&file, PERF_RECORD_LOST_SAMPLES, 0);
    PUT_WORDS(&file, 32);
    end_side_band(&file, start, 0);

    struct recording *recording = read_file(&file);

    ck_assert_uint_eq(recording->health.samples_lost, _i ? 32 : 62);
    recording_free(recording);
}

TEST(perf_events_share_a_name_only_across_kinds_of_core)
{
    static const char *const given[] = {"cpu_core/cycles/P", "cpu_atom/cycles/P", "faults",
                                        "faults"};
    static const char *const expected[] = {"cycles:P", "cycles:P", "faults", "faults#2",
                                           "LLC-loads:u"};
    const struct perf_event_attr faults = {.type = PERF_TYPE_SOFTWARE, .config = 2};
    struct buffer file = begin_pipe((struct perf_event_attr){.config = 4ULL << CONFIG_PMU_SHIFT});

    put_event(&file, (struct perf_event_attr){.config = 8ULL << CONFIG_PMU_SHIFT}, 1);
    put_event(&file, faults, 2);
    put_event(&file, faults, 3);
    put_event(&file, (struct perf_event_attr){PERF_TYPE_HW_CACHE, .config = 2, .exclude_kernel = 1},
              4);

    size_t start = begin_record(&file, PERF_OWN_FEATURE, 0);

    PUT_WORDS(&file, FEATURE_EVENT_DESC, COUNT_OF(given));
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        PUT_WORDS(&file, 32ULL << 32);
        put_name(&file, given[i]);
    }
    end_record(&file, start);

    struct recording *recording = read_file(&file);

    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(recording->header.events.items[i].name, expected[i]);
    recording_free(recording);
}

TEST_EACH(a_deferred_chain_joins_its_samples_whichever_comes_first, 2)
{
    enum { COOKIE = 77, DEFERRED = -640 };
    const uint64_t expected[] = {PERF_CONTEXT_KERNEL, 0xffff1000, PERF_CONTEXT_USER, 0x1000,
                                 0x2000};
    struct buffer file = begin_pipe(
        (struct perf_event_attr){.sample_period = 1, .sample_type = PERF_SAMPLE_CALLCHAIN});

    for (int turn = 0; turn < 2; turn++) {
        size_t start =
            begin_record(&file, turn == _i ? PERF_RECORD_SAMPLE : RECORD_CALLCHAIN_DEFERRED, 0);

        if (turn == _i) {
            PUT_WORDS(&file, FIRST_ID, 0xffff1000, TASK, 100, 4, PERF_CONTEXT_KERNEL, 0xffff1000,
                      (uint64_t)DEFERRED, COOKIE);
            end_record(&file, start);
        } else {
            PUT_WORDS(&file, COOKIE, 2, 0x1000, 0x2000);
            end_side_band(&file, start, 101);
        }
    }

    struct recording *recording = read_file(&file);
    struct batch_reader *reader = batch_reader_new();
    struct batch_item item;

    ASSERT_OK(batch_reader_open(reader, recording, recording->batches.items, &err));
    ck_assert(batch_reader_next(reader, &item));
    ck_assert(bytes_equal(item.sample.callchain,
                          (struct bytes){(const uint8_t *)expected, sizeof expected}));
    batch_reader_free(reader);
    recording_free(recording);
}

TEST(the_flag_of_a_build_id_that_nobody_asked_for_is_ignored)
{
    enum { MISC_MMAP_BUILD_ID = 1 << 14 };
    struct buffer file = begin_pipe(cpu_clock);
    size_t start = file.size;

    put_mapping(&file, "/bin/program", 1234, 50);
    file.data[start + offsetof(struct perf_event_header, misc) + 1] |= MISC_MMAP_BUILD_ID >> 8;

    struct recording *recording = read_file(&file);

    ck_assert_uint_eq(recording->history.files.items[0].build_id.size, 0);
    ck_assert_uint_eq(recording->history.files.items[0].inode, 1234);
    recording_free(recording);
}

TEST(what_follows_the_last_whole_round_of_a_cut_file_is_in_doubt)
{
    enum { FINISHED_ROUND = 68, SECOND = 1000000000 };
    struct buffer file = begin_pipe(cpu_clock);

    /* A second id is a second ring. */
    buffer_put_u64(&file, FIRST_ID + 1);
    end_record(&file, 16);
    for (uint64_t second = 1; second <= 3; second++) {
        size_t start = begin_record(&file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

        PUT_WORDS(&file, FIRST_ID, 0x1000, TASK, second * SECOND);
        end_record(&file, start);
        end_record(&file, begin_record(&file, FINISHED_ROUND, 0));
    }
    file.size--;

    struct recording *recording = read_file(&file);

    ck_assert_uint_eq(recording->history.gaps.count, 1);
    ck_assert_uint_eq((recording->history.gaps.items[0].from_ns + SECOND / 10) / SECOND, 2);
    recording_free(recording);
}
