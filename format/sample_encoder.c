#include <elf.h>

#include "format/sample_model.h"
#include "format/support/hash.h"
#include "format/support/units.h"

enum {
    /* Fewer equal words than this stay inside a run, so that the guesses stay in step. */
    MIN_SKIP_WORDS = 8,
    MIN_STACK_BYTES = 64,
    INDEX_BITS = 16,
    MAX_RECORD_OVERHEAD_BYTES = 64,
};

struct sample_layouts {
    struct tape_header header;
    struct id_map event_by_id; /* its index + 1, if its samples have a stack */
    unsigned stack_pointer;    /* its number among perf's registers */
    uint64_t step_ns;
};

struct sample_layouts *sample_layouts_new(const struct tape_header *header)
{
    enum { X86_SP = 7, ARM64_SP = 31 };
    struct sample_layouts *layouts = NEW(struct sample_layouts);

    wire_copy(&tape_header_schema, header, &layouts->header);
    layouts->stack_pointer = header->machine == EM_AARCH64 ? ARM64_SP : X86_SP;
    for (uint32_t i = 0; i < header->events.count; i++) {
        const struct tape_event *event = &header->events.items[i];

        if (event->frequency_hz && !layouts->step_ns)
            layouts->step_ns = NS_PER_S / event->frequency_hz;
        if (event->sample_stack_user >= MIN_STACK_BYTES)
            array_each (id, &event->ids)
                id_map_set(&layouts->event_by_id, *id, 0, i + 1);
    }
    return layouts;
}

void sample_layouts_free(struct sample_layouts *layouts)
{
    if (!layouts)
        return;
    wire_free(&tape_header_schema, &layouts->header);
    id_map_free(&layouts->event_by_id);
    free(layouts);
}

/* In words of a sample's body. */
struct stack_place {
    size_t start, count;
    size_t pointer; /* the field that has its address; a wrong one costs only size */
};

static bool find_stack(const struct sample_layouts *layouts, const struct kernel_record *record,
                       struct stack_place *place)
{
    uint32_t row = id_map_get(&layouts->event_by_id, word_at(record->body, SAMPLE_ID), 0);
    const struct tape_event *event = row ? &layouts->header.events.items[row - 1] : NULL;
    struct kernel_sample sample;

    if (!event || !kernel_sample_parse(event, record, &sample) ||
        sample.stack.size < MIN_STACK_BYTES)
        return false;

    size_t offset = (size_t)(sample.stack.data - record->body.data), start = offset / WORD_BYTES;

    if (offset % WORD_BYTES || start <= SAMPLE_START_WORDS ||
        word_at(record->body, start - 1) % WORD_BYTES)
        return false;

    uint64_t earlier = event->sample_regs_user & ((UINT64_C(1) << layouts->stack_pointer) - 1);
    size_t index = (size_t)__builtin_popcountll(earlier), count = sample.regs.size / WORD_BYTES;

    *place = (struct stack_place){start, word_at(record->body, start - 1) / WORD_BYTES,
                                  index < count ? start - 1 - count + index : 0};
    return true;
}

struct sample_encoder {
    struct buffer streams[STREAM_COUNT];
    uint8_t *at[STREAM_COUNT]; /* within a record, for which each stream has room */
    uint32_t slot_tids[SLOT_COUNT];
    size_t next_slot;
    uint16_t list_index[1 << INDEX_BITS]; /* by a word's hash; only a hint */
    struct sample_model model;
};

struct sample_encoder *sample_encoder_new(void)
{
    return NEW(struct sample_encoder);
}

void sample_encoder_free(struct sample_encoder *encoder)
{
    if (!encoder)
        return;
    for (int i = 0; i < STREAM_COUNT; i++)
        buffer_free(&encoder->streams[i]);
    free(encoder);
}

static inline void put_byte(uint8_t **at, enum stream stream, uint64_t byte)
{
    *at[stream]++ = (uint8_t)byte;
}

static void put_number(uint8_t **at, enum stream stream, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        put_byte(at, stream, number | 0x80);
    put_byte(at, stream, number);
}

static inline void put_low_bytes(uint8_t **at, uint64_t word, unsigned count)
{
    uint64_t high = word >> 8;

    put_byte(at, STREAM_LOW, word);
    memcpy(at[STREAM_HIGH], &high, sizeof high);
    at[STREAM_HIGH] += count - 1;
}

static inline unsigned bytes_in(uint64_t word)
{
    return (unsigned)(71 - __builtin_clzll(word | 1)) / 8;
}

static inline void put_new(struct sample_model *model, uint8_t **at, uint64_t word)
{
    size_t region = region_of(word);
    uint64_t change = word ^ model->regions[region];
    unsigned changed_bytes = bytes_in(change), own_bytes = bytes_in(word);

    if (changed_bytes <= REGION_BYTES && changed_bytes < own_bytes) {
        put_byte(at, STREAM_CODES, CODE_IN_REGION + region * REGION_BYTES + changed_bytes - 1);
        put_low_bytes(at, change, changed_bytes);
    } else {
        put_byte(at, STREAM_CODES, CODE_NEW + own_bytes - 2);
        put_low_bytes(at, word, own_bytes);
    }
}

static inline void put_large(struct sample_encoder *encoder, struct trail *trail, uint8_t **at,
                             uint64_t word)
{
    struct sample_model *model = &encoder->model;
    uint16_t *hint = &encoder->list_index[word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - INDEX_BITS)];
    size_t index = *hint;
    struct listed_word *listed = &model->list[index];

    if (index >= model->list_count || listed->word != word) {
        if (model->list_count < LIST_WORDS)
            *hint = (uint16_t)model->list_count;
        put_new(model, at, word);
        model_add_new(model, trail, word);
        return;
    }

    uint32_t distance = trail->end - listed->seen;

    listed->seen = trail->end;
    if (distance <= RECENT_WORDS) {
        put_byte(at, STREAM_CODES, CODE_RECENT + distance - 1);
    } else {
        put_byte(at, STREAM_CODES, CODE_LISTED + (index >> 8));
        put_byte(at, STREAM_LOW, index);
        trail_use_listed(trail, listed);
    }
}

/* `known` has what stood in the place of each word before, and is brought up to date. */
static void put_words(struct sample_encoder *encoder, struct bytes words, uint64_t *known)
{
    /* Copies, or each byte that is stored might change them for all the compiler knows. */
    struct trail trail = encoder->model.trail;
    uint8_t *at[STREAM_COUNT];

    memcpy(at, encoder->at, sizeof at);
    for (size_t i = 0; i < words.size / WORD_BYTES; i++) {
        uint64_t word = word_at(words, i);

        if (word == encoder->model.log[trail.guess++ % LOG_WORDS]) {
            put_byte(at, STREAM_CODES, CODE_GUESSED);
            trail.misses = 0;
        } else if (word == known[i]) {
            put_byte(at, STREAM_CODES, CODE_KNOWN);
        } else {
            trail.misses++;
            if (word > UINT8_MAX) {
                put_large(encoder, &trail, at, word);
            } else if (word < SMALL_WORDS) {
                put_byte(at, STREAM_CODES, CODE_SMALL + word);
            } else {
                put_byte(at, STREAM_CODES, CODE_BYTE);
                put_byte(at, STREAM_NUMBERS, word);
            }
        }
        known[i] = encoder->model.log[trail.end++ % LOG_WORDS] = word;
    }
    memcpy(encoder->at, at, sizeof at);
    encoder->model.trail = trail;
}

static struct bytes words_between(struct bytes words, size_t start, size_t end)
{
    return (struct bytes){words.data + start * WORD_BYTES, (end - start) * WORD_BYTES};
}

static size_t first_change(struct bytes stack, const uint64_t *known, size_t index)
{
    enum { STRIDE = 8 };
    size_t count = stack.size / WORD_BYTES;

    /* Most of a stack is as it was. */
    for (uint64_t changes = 0; index + STRIDE <= count; index += STRIDE) {
        for (size_t i = 0; i < STRIDE; i++)
            changes |= word_at(stack, index + i) ^ known[index + i];
        if (changes)
            break;
    }
    while (index < count && word_at(stack, index) == known[index])
        index++;
    return index;
}

/* The runs that turn `known` into `stack`. */
static void put_changes(struct sample_encoder *encoder, struct bytes stack, uint64_t *known)
{
    size_t count = stack.size / WORD_BYTES, end = 0;

    for (size_t start; (start = first_change(stack, known, end)) < count;) {
        size_t skipped = start - end;

        end = start + 1;
        for (size_t i = end; i < count && i < end + MIN_SKIP_WORDS; i++)
            end = word_at(stack, i) != known[i] ? i + 1 : end;
        put_number(encoder->at, STREAM_NUMBERS, end - start);
        put_number(encoder->at, STREAM_NUMBERS, skipped);
        put_words(encoder, words_between(stack, start, end), known + start);
    }
    put_number(encoder->at, STREAM_NUMBERS, 0);
}

static size_t slot_of(struct sample_encoder *encoder, uint32_t tid)
{
    size_t slot = 0;

    while (slot < SLOT_COUNT && encoder->slot_tids[slot] != tid)
        slot++;
    if (slot == SLOT_COUNT) {
        slot = encoder->next_slot++ % SLOT_COUNT;
        encoder->slot_tids[slot] = tid;
    }
    return slot;
}

static void put_stack(struct sample_encoder *encoder, struct bytes body,
                      const struct stack_place *place)
{
    size_t slot = slot_of(encoder, (uint32_t)(word_at(body, SAMPLE_TASK) >> 32));
    size_t first = word_at(body, place->pointer) / WORD_BYTES % SLOT_WORDS;
    size_t end = place->start + place->count;
    size_t wrap = place->start + MIN(place->count, SLOT_WORDS - first);
    size_t tail_words = body.size / WORD_BYTES - end;
    uint64_t *known = model_slot(&encoder->model, slot);

    put_number(encoder->at, STREAM_CODES, tail_words);
    put_number(encoder->at, STREAM_CODES, place->pointer);
    put_byte(encoder->at, STREAM_CODES, slot);
    model_know_fields(&encoder->model, place->start + tail_words);
    put_words(encoder, words_between(body, end, end + tail_words),
              encoder->model.fields + place->start);
    put_changes(encoder, words_between(body, place->start, wrap), known + first);
    if (wrap < end)
        put_changes(encoder, words_between(body, wrap, end), known);
}

/* All that comes before a record's fields. */
static void put_start(struct sample_encoder *encoder, const struct kernel_record *record,
                      unsigned form, size_t field_count, const uint64_t origin[ORIGIN_WORDS],
                      uint64_t time_ns)
{
    struct sample_model *model = &encoder->model;
    bool is_new = memcmp(origin, model->origin, sizeof model->origin) != 0;
    uint64_t late = zigzag(time_ns - model->time_ns - model->step_ns);

    put_byte(encoder->at, STREAM_CODES, form | (is_new ? FORM_NEW_ORIGIN : 0));
    put_number(encoder->at, STREAM_CODES, record->misc);
    if (form == FORM_TRAILED)
        put_number(encoder->at, STREAM_CODES, record->type);
    put_number(encoder->at, STREAM_CODES, field_count);
    put_byte(encoder->at, STREAM_LOW, late);
    put_number(encoder->at, STREAM_NUMBERS, late >> 8);
    model->time_ns = time_ns;
    if (is_new)
        put_words(encoder, (struct bytes){(const uint8_t *)origin, sizeof model->origin},
                  model->origin);
    model_start_fields(model, field_count);
}

static void put_sample(struct sample_encoder *encoder, const struct sample_layouts *layouts,
                       const struct kernel_record *record)
{
    struct bytes body = record->body;
    struct stack_place place = {body.size / WORD_BYTES};
    bool has_stack = find_stack(layouts, record, &place);
    uint64_t origin[] = {word_at(body, SAMPLE_ID), word_at(body, SAMPLE_TASK),
                         word_at(body, SAMPLE_CPU)};

    put_start(encoder, record, has_stack ? FORM_STACK : FORM_SAMPLE, place.start, origin,
              word_at(body, SAMPLE_TIME));
    put_words(encoder, words_between(body, SAMPLE_IP, SAMPLE_IP + 1),
              encoder->model.fields + SAMPLE_IP);
    put_words(encoder, words_between(body, SAMPLE_START_WORDS, place.start),
              encoder->model.fields + SAMPLE_START_WORDS);
    if (has_stack)
        put_stack(encoder, body, &place);
}

static void put_trailed(struct sample_encoder *encoder, const struct kernel_record *record)
{
    size_t count = record->body.size / WORD_BYTES - TRAILER_WORDS;
    struct bytes trailer = words_between(record->body, count, count + TRAILER_WORDS);
    uint64_t origin[] = {word_at(trailer, TRAILER_ID), word_at(trailer, TRAILER_TASK),
                         word_at(trailer, TRAILER_CPU)};

    put_start(encoder, record, FORM_TRAILED, count, origin, word_at(trailer, TRAILER_TIME));
    put_words(encoder, words_between(record->body, 0, count), encoder->model.fields);
}

static void put_bytes(struct sample_encoder *encoder, const struct kernel_record *record)
{
    put_byte(encoder->at, STREAM_CODES, FORM_BYTES);
    put_number(encoder->at, STREAM_CODES, record->misc);
    put_number(encoder->at, STREAM_CODES, record->type);
    put_number(encoder->at, STREAM_CODES, record->body.size);
    for (size_t i = 0; i < record->body.size; i++)
        put_byte(encoder->at, STREAM_HIGH, record->body.data[i]);
}

void sample_encoder_put(struct sample_encoder *encoder, const struct sample_layouts *layouts,
                        const struct kernel_record *record)
{
    size_t size = record->body.size;

    if (!encoder->streams[STREAM_CODES].size)
        model_reset(&encoder->model, layouts->step_ns);
    for (int i = 0; i < STREAM_COUNT; i++)
        encoder->at[i] = buffer_room(&encoder->streams[i], size + MAX_RECORD_OVERHEAD_BYTES);
    if (size % WORD_BYTES || size / WORD_BYTES < TRAILER_WORDS)
        put_bytes(encoder, record);
    else if (record->type == PERF_RECORD_SAMPLE && size / WORD_BYTES >= SAMPLE_START_WORDS)
        put_sample(encoder, layouts, record);
    else
        put_trailed(encoder, record);
    for (int i = 0; i < STREAM_COUNT; i++)
        encoder->streams[i].size = (size_t)(encoder->at[i] - encoder->streams[i].data);
}

size_t sample_encoder_size(const struct sample_encoder *encoder)
{
    size_t size = 0;

    for (int i = 0; i < STREAM_COUNT; i++)
        size += encoder->streams[i].size;
    return size;
}

void sample_encoder_finish(struct sample_encoder *encoder, struct buffer *out)
{
    struct perf_event_header header = {RECORD_CODED, .size = sizeof header};

    buffer_put(out, &header, sizeof header);
    buffer_put_varint(out, encoder->model.step_ns);
    for (int i = 0; i < STREAM_COUNT; i++) {
        buffer_put_varint(out, encoder->streams[i].size);
        buffer_put(out, encoder->streams[i].data, encoder->streams[i].size);
        encoder->streams[i].size = 0;
    }
}
