#include "format/sample_model.h"
#include "format/task_delta.h"

struct sample_decoder {
    struct cursor streams[STREAM_COUNT];
    bool has_streams; /* of this chunk */
    struct task_decoder tasks;
    uint64_t body[MAX_BODY_WORDS];
    struct sample_model model;
};

struct sample_decoder *sample_decoder_new(void)
{
    struct sample_decoder *decoder = memory_alloc(sizeof *decoder);

    /* The rest is megabytes, and each chunk sets what it uses of them. */
    memset(decoder, 0, offsetof(struct sample_decoder, body));
    return decoder;
}

void sample_decoder_free(struct sample_decoder *decoder)
{
    free(decoder);
}

void sample_decoder_start_chunk(struct sample_decoder *decoder)
{
    decoder->streams[STREAM_CODES] = (struct cursor){0};
    decoder->has_streams = false;
    decoder->tasks = (struct task_decoder){0};
}

/* cursor_u8(), less the checks that a stream does not need. */
static inline uint8_t take_byte(struct cursor *stream)
{
    if (stream->offset < stream->size)
        return stream->data[stream->offset++];
    stream->failed = true;
    return 0;
}

static inline uint64_t take_number(struct cursor *stream)
{
    if (stream->offset < stream->size && stream->data[stream->offset] < 0x80)
        return stream->data[stream->offset++];
    return cursor_varint(stream);
}

static inline uint64_t take_low_bytes(struct cursor *streams, unsigned count)
{
    struct cursor *high = &streams[STREAM_HIGH];
    uint64_t word;

    if (high->size - high->offset >= sizeof word) {
        memcpy(&word, high->data + high->offset, sizeof word);
        word &= (UINT64_C(1) << 8 * (count - 1)) - 1;
        high->offset += count - 1;
    } else {
        word = cursor_number(high, count - 1);
    }
    return word << 8 | take_byte(&streams[STREAM_LOW]);
}

static inline uint64_t take_missed(struct sample_decoder *decoder, struct trail *trail,
                                   unsigned code)
{
    struct sample_model *model = &decoder->model;
    struct cursor *streams = decoder->streams;
    uint64_t word;

    trail->misses++;
    if (code >= CODE_RECENT)
        return model->log[(trail->end - (code - CODE_RECENT + 1)) % LOG_WORDS];
    if (code >= CODE_LISTED) {
        size_t index = (code - CODE_LISTED) << 8 | take_byte(&streams[STREAM_LOW]);

        if (index >= model->list_count) {
            streams[STREAM_LOW].failed = true;
            return 0;
        }
        trail_use_listed(trail, &model->list[index]);
        return model->list[index].word;
    }
    if (code >= CODE_IN_REGION)
        word = model->regions[(code - CODE_IN_REGION) / REGION_BYTES] ^
               take_low_bytes(streams, (code - CODE_IN_REGION) % REGION_BYTES + 1);
    else if (code >= CODE_SMALL)
        return code - CODE_SMALL;
    else if (code >= CODE_NEW)
        word = take_low_bytes(streams, code - CODE_NEW + 2);
    else
        return take_byte(&streams[STREAM_NUMBERS]);
    model_add_new(model, trail, word);
    return word;
}

/* Brings `count` words of `known` up to date. */
static void take_words(struct sample_decoder *decoder, uint64_t *known, size_t count)
{
    struct bytes codes = cursor_bytes(&decoder->streams[STREAM_CODES], count);
    struct trail trail = decoder->model.trail;
    uint64_t *log = decoder->model.log;

    for (size_t i = 0; i < codes.size; i++) {
        unsigned code = codes.data[i];
        uint64_t word = log[trail.guess++ % LOG_WORDS];

        /* Time goes to branches that cannot be foreseen, so the two common codes share one. */
        if (code <= CODE_KNOWN) {
            uint64_t is_known = -(uint64_t)(code == CODE_KNOWN);

            word = (word & ~is_known) | (known[i] & is_known);
            trail.misses &= (uint32_t)is_known;
        } else {
            word = take_missed(decoder, &trail, code);
        }
        known[i] = log[trail.end++ % LOG_WORDS] = word;
    }
    decoder->model.trail = trail;
}

/* Applies the runs to `count` words of `known`, and copies those to `out`. */
static bool take_changes(struct sample_decoder *decoder, uint64_t *known, size_t count,
                         uint64_t *out)
{
    struct cursor *numbers = &decoder->streams[STREAM_NUMBERS];

    for (uint64_t at = 0, length; (length = take_number(numbers)); at += length) {
        uint64_t skipped = take_number(numbers);

        if (skipped > count - at || length > count - at - skipped)
            return false;
        at += skipped;
        take_words(decoder, known + at, length);
    }
    memcpy(out, known, count * WORD_BYTES);
    return true;
}

/* Adds the stack and what follows it to the `*count` words of the body. */
static bool take_stack(struct sample_decoder *decoder, size_t *count)
{
    struct cursor *codes = &decoder->streams[STREAM_CODES];
    uint64_t tail_words = take_number(codes), pointer = take_number(codes);
    size_t slot = take_byte(codes), start = *count;
    uint64_t stack_words = decoder->body[start - 1] / WORD_BYTES;

    if (slot >= SLOT_COUNT || pointer >= start || stack_words > MAX_BODY_WORDS - start ||
        tail_words > MAX_BODY_WORDS - start - stack_words)
        return false;

    size_t first = decoder->body[pointer] / WORD_BYTES % SLOT_WORDS;
    size_t unwrapped = MIN(stack_words, SLOT_WORDS - first);
    uint64_t *known = model_slot(&decoder->model, slot), *stack = decoder->body + start;

    model_know_fields(&decoder->model, start + tail_words);
    take_words(decoder, decoder->model.fields + start, tail_words);
    memcpy(stack + stack_words, decoder->model.fields + start, tail_words * WORD_BYTES);
    *count += stack_words + tail_words;
    return take_changes(decoder, known + first, unwrapped, stack) &&
           (unwrapped == stack_words ||
            take_changes(decoder, known, stack_words - unwrapped, stack + unwrapped));
}

static void take_origin(struct sample_decoder *decoder, bool is_new)
{
    struct sample_model *model = &decoder->model;
    uint64_t low = take_byte(&decoder->streams[STREAM_LOW]);
    uint64_t late = take_number(&decoder->streams[STREAM_NUMBERS]) << 8 | low;

    model->time_ns += model->step_ns + unzigzag(late);
    if (is_new)
        take_words(decoder, model->origin, ORIGIN_WORDS);
}

static bool take_sample(struct sample_decoder *decoder, bool has_stack, uint64_t count,
                        struct bytes *body)
{
    struct sample_model *model = &decoder->model;
    uint64_t *words = decoder->body;
    size_t all = count;

    if (count < SAMPLE_START_WORDS || count > MAX_BODY_WORDS)
        return false;
    model_start_fields(model, count);
    take_words(decoder, model->fields + SAMPLE_IP, 1);
    if (count > SAMPLE_START_WORDS)
        take_words(decoder, model->fields + SAMPLE_START_WORDS, count - SAMPLE_START_WORDS);
    words[SAMPLE_ID] = model->origin[ORIGIN_ID];
    words[SAMPLE_IP] = model->fields[SAMPLE_IP];
    words[SAMPLE_TASK] = model->origin[ORIGIN_TASK];
    words[SAMPLE_TIME] = model->time_ns;
    words[SAMPLE_CPU] = model->origin[ORIGIN_CPU];
    if (count > SAMPLE_START_WORDS)
        memcpy(words + SAMPLE_START_WORDS, model->fields + SAMPLE_START_WORDS,
               (count - SAMPLE_START_WORDS) * WORD_BYTES);
    if (has_stack && !take_stack(decoder, &all))
        return false;
    *body = (struct bytes){(const uint8_t *)words, all * WORD_BYTES};
    return true;
}

static bool take_trailed(struct sample_decoder *decoder, uint64_t count, struct bytes *body)
{
    struct sample_model *model = &decoder->model;

    if (count > MAX_BODY_WORDS - TRAILER_WORDS)
        return false;

    uint64_t *trailer = decoder->body + count;

    model_start_fields(model, count);
    take_words(decoder, model->fields, count);
    memcpy(decoder->body, model->fields, count * WORD_BYTES);
    trailer[TRAILER_TASK] = model->origin[ORIGIN_TASK];
    trailer[TRAILER_TIME] = model->time_ns;
    trailer[TRAILER_CPU] = model->origin[ORIGIN_CPU];
    trailer[TRAILER_ID] = model->origin[ORIGIN_ID];
    *body = (struct bytes){(const uint8_t *)decoder->body, (count + TRAILER_WORDS) * WORD_BYTES};
    return true;
}

static bool take_record(struct sample_decoder *decoder, struct kernel_record *record)
{
    struct cursor *streams = decoder->streams, *codes = &streams[STREAM_CODES];
    unsigned code = take_byte(codes), form = code & ~(unsigned)FORM_NEW_ORIGIN;
    bool ok;

    record->misc = (uint16_t)take_number(codes);
    record->type = form >= FORM_SAMPLE ? PERF_RECORD_SAMPLE : (uint32_t)take_number(codes);

    uint64_t count = take_number(codes);

    if (form == FORM_BYTES) {
        record->body = cursor_bytes(&streams[STREAM_HIGH], count);
        ok = count <= UINT16_MAX - WORD_BYTES;
    } else {
        take_origin(decoder, code & FORM_NEW_ORIGIN);
        ok = form == FORM_TRAILED ? take_trailed(decoder, count, &record->body)
                                  : form <= FORM_STACK && take_sample(decoder, form == FORM_STACK,
                                                                      count, &record->body);
    }
    for (int i = 0; i < STREAM_COUNT; i++)
        ok &= !streams[i].failed;
    return ok;
}

/* Once in a chunk, or a few bytes could have every slot cleared over and over. */
static void open_streams(struct sample_decoder *decoder, struct cursor *records)
{
    records->failed |= decoder->has_streams;
    decoder->has_streams = true;
    model_reset(&decoder->model, cursor_varint(records));
    for (int i = 0; i < STREAM_COUNT; i++)
        decoder->streams[i] = cursor_over(cursor_bytes(records, cursor_varint(records)));
}

bool sample_decoder_next(struct sample_decoder *decoder, struct cursor *records,
                         struct kernel_record *record)
{
    while (!cursor_left(&decoder->streams[STREAM_CODES])) {
        if (!task_decoder_next(&decoder->tasks, records, record))
            return false;
        if (record->type != RECORD_CODED)
            return true;
        open_streams(decoder, records);
    }
    records->failed = records->failed || !take_record(decoder, record);
    return !records->failed;
}
