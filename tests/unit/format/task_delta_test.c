#include "format/task_delta.h"
#include "tests/unit/test.h"

enum { RECORD_COUNT = 2000 };

/* One word in `odds` is anything at all. */
static void make_records(uint64_t seed, unsigned odds, struct buffer *out)
{
    uint64_t time_ns = 5000000000, pid = 700;

    for (uint64_t tid = 800; tid < 800 + RECORD_COUNT; tid++) {
        bool forks = random_below(&seed, 2);
        uint64_t parent = 701 + random_below(&seed, 2);
        struct perf_event_header header = {forks ? PERF_RECORD_FORK : PERF_RECORD_EXIT, 0, 64};

        time_ns += random_below(&seed, 30000) - 1000;

        uint64_t words[] = {pid | pid << 32,
                            tid | parent << 32,
                            time_ns,
                            pid | (forks ? parent : tid) << 32,
                            time_ns - 200,
                            1,
                            77};

        for (size_t i = 0; odds && i < COUNT_OF(words); i++)
            if (!random_below(&seed, odds))
                words[i] = random_below(&seed, UINT32_MAX) * UINT64_C(0x9e3779b97f4a7c15);
        if (odds && !random_below(&seed, odds))
            header = (struct perf_event_header){(uint32_t)random_below(&seed, 12), 1,
                                                (uint16_t)(56 + 8 * random_below(&seed, 2))};
        buffer_put(out, &header, sizeof header);
        buffer_put(out, words, header.size - sizeof header);
    }
}

static bool decode(struct bytes payload, struct buffer *out)
{
    struct cursor records = cursor_over(payload);
    struct task_decoder decoder = {0};

    for (struct kernel_record record; task_decoder_next(&decoder, &records, &record);) {
        struct perf_event_header header = {record.type, record.misc,
                                           (uint16_t)(sizeof header + record.body.size)};

        buffer_put(out, &header, sizeof header);
        buffer_put(out, record.body.data, record.body.size);
    }
    return !records.failed;
}

TEST(forks_and_exits_come_back_to_the_byte_among_any_other_records)
{
    for (unsigned odds = 0; odds < 200; odds += 20) {
        struct buffer plain = {0}, coded = {0}, found = {0};

        make_records(odds + 1, odds, &plain);
        ck_assert(task_delta_encode(buffer_bytes(&plain), &coded));
        ck_assert(odds || coded.size < RECORD_COUNT * 10);
        ck_assert(decode(buffer_bytes(&coded), &found));
        ck_assert_uint_eq(found.size, plain.size);
        ck_assert_mem_eq(found.data, plain.data, plain.size);
        buffer_free(&plain);
        buffer_free(&coded);
        buffer_free(&found);
    }
}
END_TEST

TEST(coded_forks_that_are_cut_short_are_refused)
{
    struct buffer plain = {0}, coded = {0}, found = {0};

    make_records(1, 50, &plain);
    ck_assert(task_delta_encode(buffer_bytes(&plain), &coded));
    for (size_t size = 1; size < coded.size; size += 97) {
        found.size = 0;
        ck_assert(!decode((struct bytes){coded.data, size}, &found));
    }
    buffer_free(&plain);
    buffer_free(&coded);
    buffer_free(&found);
}
END_TEST
