#include "format/task_delta.h"

/* A record type that the kernel does not use. */
enum { RECORD_TASKS = 0x1004 };
enum { MIN_CODED_RECORDS = 256 };

/* Each pair of ids has the task's own in its low half, and its parent's in the high one. */
enum { HEADER, PIDS, TIDS, TIME, WRITER, WRITTEN, CPU, EVENT_ID };
enum { RECORD_BYTES = TASK_RECORD_WORDS * sizeof(uint64_t) };

/* A record's first byte. With CODE_MORE, all four ids are given, and else only the thread's. */
enum { CODE_PLAIN, CODE_FORK, CODE_EXIT, CODE_MORE = 4 };

static unsigned code_of(const struct kernel_record *record)
{
    if (record->body.size != RECORD_BYTES - sizeof(uint64_t))
        return CODE_PLAIN;
    return record->type == PERF_RECORD_FORK   ? CODE_FORK
           : record->type == PERF_RECORD_EXIT ? CODE_EXIT
                                              : CODE_PLAIN;
}

static void words_of(const struct kernel_record *record, uint64_t *words)
{
    memcpy(words, &(struct perf_event_header){record->type, record->misc, RECORD_BYTES},
           sizeof *words);
    memcpy(words + PIDS, record->body.data, RECORD_BYTES - sizeof *words);
}

/* The parent writes a FORK, and the task itself an EXIT. */
static uint64_t writer_of(unsigned code, const uint64_t *words)
{
    unsigned shift = code == CODE_FORK ? 32 : 0;

    return (uint32_t)(words[PIDS] >> shift) | words[TIDS] >> shift << 32;
}

static void put_change(struct buffer *out, int64_t change)
{
    buffer_put_varint(out, zigzag((uint64_t)change));
}

static uint64_t take_change(struct cursor *stream)
{
    return unzigzag(cursor_varint(stream));
}

static void put_id(struct buffer *out, uint64_t word, uint64_t last, unsigned shift)
{
    put_change(out, (int32_t)(uint32_t)((word >> shift) - (last >> shift)));
}

static void take_id(struct cursor *ids, uint64_t *word, unsigned shift)
{
    uint64_t id = (uint32_t)((*word >> shift) + take_change(ids));

    *word = (*word & ~((uint64_t)UINT32_MAX << shift)) | id << shift;
}

struct task_encoder {
    struct buffer ids, times, plain;
    uint64_t last[2][TASK_RECORD_WORDS];
};

static bool put_coded(struct task_encoder *encoder, unsigned code, const uint64_t *words)
{
    const uint64_t *last = encoder->last[code - CODE_FORK];

    if (words[HEADER] != last[HEADER] || words[CPU] != last[CPU] ||
        words[EVENT_ID] != last[EVENT_ID] || words[WRITER] != writer_of(code, words))
        return false;

    bool more = words[PIDS] != last[PIDS] || (words[TIDS] ^ last[TIDS]) >> 32;

    buffer_put_u8(&encoder->ids, (uint8_t)(code | (more ? CODE_MORE : 0)));
    put_id(&encoder->ids, words[TIDS], last[TIDS], 0);
    if (more) {
        put_id(&encoder->ids, words[TIDS], last[TIDS], 32);
        put_id(&encoder->ids, words[PIDS], last[PIDS], 0);
        put_id(&encoder->ids, words[PIDS], last[PIDS], 32);
    }
    put_change(&encoder->times, (int64_t)(words[TIME] - last[TIME]));
    put_change(&encoder->times, (int64_t)(words[TIME] - words[WRITTEN]));
    return true;
}

bool task_delta_encode(struct bytes records, struct buffer *out)
{
    struct cursor cursor = cursor_over(records);
    struct task_encoder encoder = {0};
    struct kernel_record record;
    size_t coded_count = 0;

    if (records.size / RECORD_BYTES < MIN_CODED_RECORDS)
        return false;
    for (size_t start = 0; kernel_record_next(&cursor, &record); start = cursor.offset) {
        unsigned code = code_of(&record);
        uint64_t words[TASK_RECORD_WORDS];

        if (code)
            words_of(&record, words);
        if (code && put_coded(&encoder, code, words)) {
            coded_count++;
        } else {
            buffer_put_u8(&encoder.ids, CODE_PLAIN);
            buffer_put(&encoder.plain, records.data + start, cursor.offset - start);
        }
        if (code)
            memcpy(encoder.last[code - CODE_FORK], words, sizeof words);
    }

    bool gains = coded_count >= MIN_CODED_RECORDS && !cursor.failed;

    if (gains) {
        struct perf_event_header header = {RECORD_TASKS, .size = sizeof header};

        buffer_put(out, &header, sizeof header);
        buffer_put_varint(out, encoder.ids.size);
        buffer_put(out, encoder.ids.data, encoder.ids.size);
        buffer_put_varint(out, encoder.times.size);
        buffer_put(out, encoder.times.data, encoder.times.size);
        buffer_put(out, encoder.plain.data, encoder.plain.size);
    }
    buffer_free(&encoder.ids);
    buffer_free(&encoder.times);
    buffer_free(&encoder.plain);
    return gains;
}

static bool take_coded(struct task_decoder *decoder, unsigned first, struct kernel_record *record)
{
    unsigned code = first & ~(unsigned)CODE_MORE;

    if (code != CODE_FORK && code != CODE_EXIT)
        return false;

    uint64_t *words = decoder->last[code - CODE_FORK];
    struct perf_event_header header;

    take_id(&decoder->ids, &words[TIDS], 0);
    if (first & CODE_MORE) {
        take_id(&decoder->ids, &words[TIDS], 32);
        take_id(&decoder->ids, &words[PIDS], 0);
        take_id(&decoder->ids, &words[PIDS], 32);
    }
    words[TIME] += take_change(&decoder->times);
    words[WRITTEN] = words[TIME] - take_change(&decoder->times);
    words[WRITER] = writer_of(code, words);
    memcpy(&header, words, sizeof header);
    record->type = header.type;
    record->misc = header.misc;
    record->body = (struct bytes){(const uint8_t *)(words + PIDS), RECORD_BYTES - sizeof header};
    return header.size && !decoder->ids.failed && !decoder->times.failed;
}

static bool take_next(struct task_decoder *decoder, struct cursor *records,
                      struct kernel_record *record)
{
    unsigned first = cursor_u8(&decoder->ids);

    if (first != CODE_PLAIN)
        return take_coded(decoder, first, record);
    if (!kernel_record_next(records, record))
        return false;
    if (code_of(record))
        words_of(record, decoder->last[code_of(record) - CODE_FORK]);
    return true;
}

bool task_decoder_next(struct task_decoder *decoder, struct cursor *records,
                       struct kernel_record *record)
{
    while (!cursor_left(&decoder->ids)) {
        if (!kernel_record_next(records, record))
            return false;
        if (record->type != RECORD_TASKS)
            return true;
        records->failed |= decoder->has_streams;
        decoder->has_streams = true;
        decoder->ids = cursor_over(cursor_bytes(records, cursor_varint(records)));
        decoder->times = cursor_over(cursor_bytes(records, cursor_varint(records)));
    }
    records->failed = records->failed || !take_next(decoder, records, record);
    return !records->failed;
}
