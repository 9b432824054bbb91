#include "format/sample_delta.h"

#include <elf.h>

#include "format/support/hash.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    TIME_OFFSET = 3 * WORD_BYTES, /* after the id, the address and the task */
    TIME_END = TIME_OFFSET + WORD_BYTES,
    MAX_BODY_BYTES = UINT16_MAX - WORD_BYTES,
    SLOT_COUNT = 32,
    SLOT_WORDS = 8192,
    /* Fewer equal words than this stay inside a run: zstd finds longer matches that way. */
    MIN_SKIP_WORDS = 4,
    MIN_STACK_BYTES = 64,
};

/* What both directions remember of a chunk. A slot holds stack words by their address. */
struct history {
    uint64_t time_ns;
    uint64_t *slots[SLOT_COUNT];
    bool slot_is_used[SLOT_COUNT];
};

static void history_reset(struct history *history)
{
    history->time_ns = 0;
    memset(history->slot_is_used, 0, sizeof history->slot_is_used);
}

static void history_free(struct history *history)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        free(history->slots[i]);
}

static uint64_t *history_slot(struct history *history, size_t slot)
{
    if (!history->slots[slot])
        history->slots[slot] = memory_zeroed(SLOT_WORDS, WORD_BYTES);
    else if (!history->slot_is_used[slot])
        memset(history->slots[slot], 0, (size_t)SLOT_WORDS * WORD_BYTES);
    history->slot_is_used[slot] = true;
    return history->slots[slot];
}

/* Follows the record's header in a RECORD_STACK_DELTA. */
struct stack_place {
    uint8_t slot;
    uint8_t tail_words;  /* of the sample, after the stack and its second size */
    uint16_t head_words; /* before its first size */
    uint16_t first_word; /* in the slot, where it wraps around */
    uint16_t stack_words;
};

struct sample_encoder {
    struct history history;
    uint32_t slot_tids[SLOT_COUNT];
    size_t next_slot;
    unsigned stack_pointer; /* its number among perf's registers */
    struct tape_header header;
    struct id_map event_by_id; /* its index + 1, if its samples have a stack */
};

struct sample_encoder *sample_encoder_new(void)
{
    return NEW(struct sample_encoder);
}

static void forget_events(struct sample_encoder *encoder)
{
    wire_free(&tape_header_schema, &encoder->header);
    id_map_free(&encoder->event_by_id);
}

void sample_encoder_free(struct sample_encoder *encoder)
{
    if (!encoder)
        return;
    forget_events(encoder);
    history_free(&encoder->history);
    free(encoder);
}

void sample_encoder_learn(struct sample_encoder *encoder, const struct tape_header *header)
{
    enum { X86_SP = 7, ARM64_SP = 31 };

    forget_events(encoder);
    wire_copy(&tape_header_schema, header, &encoder->header);
    encoder->stack_pointer = header->machine == EM_AARCH64 ? ARM64_SP : X86_SP;
    for (uint32_t i = 0; i < header->events.count; i++) {
        struct tape_event *event = &encoder->header.events.items[i];

        if (event->sample_type & PERF_SAMPLE_STACK_USER)
            array_each (id, &event->ids)
                id_map_set(&encoder->event_by_id, *id, 0, i + 1);
    }
}

void sample_encoder_start_chunk(struct sample_encoder *encoder)
{
    history_reset(&encoder->history);
}

static uint8_t slot_of(struct sample_encoder *encoder, uint32_t tid)
{
    size_t slot = 0;

    while (slot < SLOT_COUNT && encoder->slot_tids[slot] != tid)
        slot++;
    if (slot == SLOT_COUNT) {
        slot = encoder->next_slot++ % SLOT_COUNT;
        encoder->slot_tids[slot] = tid;
    }
    return (uint8_t)slot;
}

/* A wrong answer costs only size. */
static uint64_t stack_address(const struct sample_encoder *encoder, const struct tape_event *event,
                              const struct kernel_sample *sample)
{
    uint64_t earlier = event->sample_regs_user & ((UINT64_C(1) << encoder->stack_pointer) - 1);
    size_t index = (size_t)__builtin_popcountll(earlier);

    return index < sample->regs.size / WORD_BYTES ? word_at(sample->regs, index) : 0;
}

/* False unless the sample has a stack copy of whole words that fills its room. */
static bool find_stack(struct sample_encoder *encoder, const struct kernel_record *record,
                       struct stack_place *place)
{
    uint32_t row = id_map_get(&encoder->event_by_id, word_at(record->body, 0), 0);
    const struct tape_event *event = row ? &encoder->header.events.items[row - 1] : NULL;
    struct kernel_sample sample;

    if (!event || !kernel_sample_parse(event, record, &sample) ||
        sample.stack.size < MIN_STACK_BYTES)
        return false;

    size_t head_bytes = (size_t)(sample.stack.data - record->body.data) - WORD_BYTES;
    size_t stack_bytes = sample.stack.size;
    size_t tail_bytes = record->body.size - head_bytes - stack_bytes - 2 * (size_t)WORD_BYTES;

    if ((head_bytes | stack_bytes | tail_bytes) % WORD_BYTES || head_bytes < TIME_END ||
        tail_bytes / WORD_BYTES > UINT8_MAX ||
        word_at(record->body, head_bytes / WORD_BYTES) != stack_bytes ||
        word_at(record->body, (head_bytes + stack_bytes) / WORD_BYTES + 1) != stack_bytes)
        return false;
    *place = (struct stack_place){
        .slot = slot_of(encoder, sample.origin.tid),
        .tail_words = (uint8_t)(tail_bytes / WORD_BYTES),
        .head_words = (uint16_t)(head_bytes / WORD_BYTES),
        .first_word = (uint16_t)(stack_address(encoder, event, &sample) / WORD_BYTES % SLOT_WORDS),
        .stack_words = (uint16_t)(stack_bytes / WORD_BYTES),
    };
    return true;
}

static size_t first_change(struct bytes stack, const uint64_t *known, size_t index)
{
    size_t count = stack.size / WORD_BYTES;

    /* Most of a stack is as it was, so this loop is where the time goes. */
    while (index + 4 <= count && !((word_at(stack, index) ^ known[index]) |
                                   (word_at(stack, index + 1) ^ known[index + 1]) |
                                   (word_at(stack, index + 2) ^ known[index + 2]) |
                                   (word_at(stack, index + 3) ^ known[index + 3])))
        index += 4;
    while (index < count && word_at(stack, index) == known[index])
        index++;
    return index;
}

/* Writes the runs that turn `known` into `stack`, and returns the words skipped after the last. */
static size_t put_changes(struct bytes stack, uint64_t *known, size_t skipped, struct buffer *out)
{
    size_t count = stack.size / WORD_BYTES, end = 0;

    for (size_t start; (start = first_change(stack, known, end)) < count; skipped = 0) {
        buffer_put_u16(out, (uint16_t)(skipped + start - end));
        end = start + 1;
        for (size_t i = end; i < count && i < end + MIN_SKIP_WORDS; i++)
            end = word_at(stack, i) != known[i] ? i + 1 : end;
        buffer_put_u16(out, (uint16_t)(end - start));
        memcpy(known + start, stack.data + start * WORD_BYTES, (end - start) * WORD_BYTES);
        buffer_put(out, known + start, (end - start) * WORD_BYTES);
    }
    return skipped + count - end;
}

static void put_head(struct history *history, const uint8_t *head, size_t size, struct buffer *out)
{
    uint64_t time_ns = word_at((struct bytes){head, size}, TIME_OFFSET / WORD_BYTES);
    uint64_t delta_ns = time_ns - history->time_ns;

    buffer_put(out, head, size);
    memcpy(out->data + out->size - size + TIME_OFFSET, &delta_ns, sizeof delta_ns);
    history->time_ns = time_ns;
}

static void put_stack_delta(struct history *history, struct bytes body,
                            const struct stack_place *place, struct buffer *out)
{
    size_t head_bytes = (size_t)place->head_words * WORD_BYTES;
    size_t tail_bytes = (size_t)place->tail_words * WORD_BYTES;
    size_t stack_bytes = (size_t)place->stack_words * WORD_BYTES;
    size_t unwrapped_bytes =
        MIN(stack_bytes, (size_t)(SLOT_WORDS - place->first_word) * WORD_BYTES);
    const uint8_t *stack = body.data + head_bytes + WORD_BYTES;
    uint64_t *slot = history_slot(history, place->slot);

    buffer_put(out, place, sizeof *place);
    put_head(history, body.data, head_bytes, out);
    buffer_put(out, body.data + body.size - tail_bytes, tail_bytes);

    size_t skipped =
        put_changes((struct bytes){stack, unwrapped_bytes}, slot + place->first_word, 0, out);

    put_changes((struct bytes){stack + unwrapped_bytes, stack_bytes - unwrapped_bytes}, slot,
                skipped, out);
}

void sample_encoder_put(struct sample_encoder *encoder, struct bytes records, struct buffer *out)
{
    struct cursor cursor = cursor_over(records);
    struct kernel_record record;
    struct stack_place place;

    while (kernel_record_next(&cursor, &record)) {
        struct perf_event_header header = {record.type, record.misc};
        size_t start = out->size;

        buffer_put(out, &header, sizeof header);
        if (record.type != PERF_RECORD_SAMPLE || record.body.size < TIME_END) {
            buffer_put(out, record.body.data, record.body.size);
        } else if (find_stack(encoder, &record, &place)) {
            header.type = RECORD_STACK_DELTA;
            put_stack_delta(&encoder->history, record.body, &place, out);
        } else {
            header.type = RECORD_TIME_DELTA;
            put_head(&encoder->history, record.body.data, record.body.size, out);
        }
        header.size = (uint16_t)(out->size - start);
        memcpy(out->data + start, &header, sizeof header);
    }
}

struct sample_decoder {
    struct history history;
    struct buffer body;
};

struct sample_decoder *sample_decoder_new(void)
{
    return NEW(struct sample_decoder);
}

void sample_decoder_free(struct sample_decoder *decoder)
{
    if (!decoder)
        return;
    history_free(&decoder->history);
    buffer_free(&decoder->body);
    free(decoder);
}

void sample_decoder_start_chunk(struct sample_decoder *decoder)
{
    history_reset(&decoder->history);
}

static bool take_head(struct sample_decoder *decoder, struct bytes head)
{
    if (head.size < TIME_END)
        return false;
    decoder->history.time_ns += word_at(head, TIME_OFFSET / WORD_BYTES);
    decoder->body.size = 0;
    buffer_put(&decoder->body, head.data, head.size);
    memcpy(decoder->body.data + TIME_OFFSET, &decoder->history.time_ns, WORD_BYTES);
    return true;
}

static bool apply_changes(struct cursor *runs, const struct stack_place *place, uint64_t *slot)
{
    for (size_t index = 0; cursor_left(runs);) {
        index += cursor_u16(runs);

        size_t count = cursor_u16(runs), at = (place->first_word + index) % SLOT_WORDS;
        struct bytes words = cursor_bytes(runs, count * WORD_BYTES);

        index += count;
        if (!words.size || index > place->stack_words || at + count > SLOT_WORDS)
            return false;
        memcpy(slot + at, words.data, words.size);
    }
    return !runs->failed;
}

static bool take_stack_delta(struct sample_decoder *decoder, struct bytes coded)
{
    struct cursor cursor = cursor_over(coded);
    struct stack_place place;
    uint64_t place_bits = cursor_u64(&cursor);

    memcpy(&place, &place_bits, sizeof place);

    struct bytes head = cursor_bytes(&cursor, (size_t)place.head_words * WORD_BYTES);
    struct bytes tail = cursor_bytes(&cursor, (size_t)place.tail_words * WORD_BYTES);
    size_t stack_bytes = (size_t)place.stack_words * WORD_BYTES;

    if (place.slot >= SLOT_COUNT || place.first_word >= SLOT_WORDS ||
        head.size + stack_bytes + 2 * (size_t)WORD_BYTES + tail.size > MAX_BODY_BYTES)
        return false;

    uint64_t *slot = history_slot(&decoder->history, place.slot);
    size_t unwrapped_bytes = MIN(stack_bytes, (size_t)(SLOT_WORDS - place.first_word) * WORD_BYTES);

    if (!take_head(decoder, head) || !apply_changes(&cursor, &place, slot))
        return false;
    buffer_put_u64(&decoder->body, stack_bytes);
    buffer_put(&decoder->body, slot + place.first_word, unwrapped_bytes);
    buffer_put(&decoder->body, slot, stack_bytes - unwrapped_bytes);
    buffer_put_u64(&decoder->body, stack_bytes);
    buffer_put(&decoder->body, tail.data, tail.size);
    return true;
}

bool sample_decoder_next(struct sample_decoder *decoder, struct cursor *records,
                         struct kernel_record *record)
{
    if (!kernel_record_next(records, record))
        return false;
    if (record->type != RECORD_TIME_DELTA && record->type != RECORD_STACK_DELTA)
        return true;
    records->failed =
        !(record->type == RECORD_TIME_DELTA ? take_head(decoder, record->body)
                                            : take_stack_delta(decoder, record->body));
    record->type = PERF_RECORD_SAMPLE;
    record->body = buffer_bytes(&decoder->body);
    return !records->failed;
}
