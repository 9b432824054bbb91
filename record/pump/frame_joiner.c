#include "record/pump/frame_joiner.h"

#include "record/pump/record_copy.h"

enum { LARGEST_RECORD_BYTES = UINT16_MAX / 8 * 8 };

static bool put_description(const struct pump_hooks *hooks, struct bytes description,
                            const struct record_origin *origin)
{
    const uint64_t trailer[] = {(uint64_t)origin->tid << 32 | origin->pid, origin->time_ns,
                                origin->cpu, 0};
    size_t padded_size = (description.size + 7) / 8 * 8;
    struct perf_event_header header = {RECORD_INTERPRETED_CODE, 0,
                                       (uint16_t)(sizeof header + padded_size + sizeof trailer)};
    uint8_t *room = hooks->reserve(hooks->context, TAPE_SIDE_BAND, header.size);

    if (!room)
        return false;

    uint8_t *body = mempcpy(room, &header, sizeof header);

    memset(mempcpy(body, description.data, description.size), 0, padded_size - description.size);
    memcpy(body + padded_size, trailer, sizeof trailer);
    hooks->commit(hooks->context, TAPE_SIDE_BAND,
                  &(struct kernel_record){header.type, 0, {body, header.size - sizeof header}},
                  origin, NULL);
    return true;
}

static bool put_once(struct code_description *row, const struct pump_hooks *hooks, uint64_t segment,
                     const struct record_origin *origin)
{
    if (row->written_in != segment + 1 &&
        !put_description(hooks, buffer_bytes(&row->bytes), origin))
        return false;
    row->written_in = segment + 1;
    return true;
}

/* It is written at once, since a sample that needs it may have come first, from another ring. */
static bool take_description(struct code_descriptions *code, const struct pump_hooks *hooks,
                             struct bytes message, const struct record_origin *origin)
{
    struct code_heading heading;
    struct bytes description;

    if (!code_description_parse(message, &heading, &description))
        return true;

    struct code_description *row =
        code_descriptions_add(code, heading.id, description, origin->time_ns);

    return row ? put_once(row, hooks, hooks->segment(hooks->context), origin)
               : put_description(hooks, description, origin);
}

bool frames_take_message(struct waiting_frames *waiting, struct code_descriptions *code,
                         const struct pump_hooks *hooks, const struct kernel_record *record,
                         const struct record_origin *origin)
{
    static const struct tape_event event = {.sample_type = RECORD_SAMPLE_START | PERF_SAMPLE_RAW};
    struct kernel_sample sample;

    waiting->words.count = 0;
    if (!kernel_sample_parse(&event, record, &sample))
        return true;

    struct cursor raw = cursor_over(sample.raw);
    uint32_t kind = cursor_u32(&raw);
    struct bytes message = cursor_bytes(&raw, cursor_left(&raw));
    size_t count = MIN(message.size / sizeof(uint64_t), INTERPRETED_MAX_WORDS);

    if (kind == MESSAGE_CODE)
        return take_description(code, hooks, message, origin);
    /* The root comes first, where one sample is most like the last, so that it takes least room. */
    for (size_t i = count; i--;)
        array_push(&waiting->words, word_at(message, i));
    array_push(&waiting->words, count | (kind == MESSAGE_WHOLE_FRAMES ? 0 : FRAMES_ARE_CUT));
    waiting->tid = origin->tid;
    return true;
}

bool frames_describe(const struct waiting_frames *waiting, struct code_descriptions *code,
                     const struct pump_hooks *hooks, const struct record_origin *origin)
{
    uint64_t segment = waiting->words.count ? hooks->segment(hooks->context) : 0;

    array_each (word, &waiting->words) {
        struct code_description *row =
            *word & FRAME_BIT ? code_descriptions_use(code, frame_code_id(*word), origin->time_ns)
                              : NULL;

        if (row && !put_once(row, hooks, segment, origin))
            return false;
    }
    return true;
}

size_t frames_make_room(const struct waiting_frames *waiting, const struct kernel_record *record,
                        struct kernel_sample *sample)
{
    size_t bytes = waiting->words.count * sizeof(uint64_t);
    size_t size = record_copy_size(record, sample->stack) + bytes;

    if (size > LARGEST_RECORD_BYTES)
        sample->stack.size -= MIN(sample->stack.size, size - LARGEST_RECORD_BYTES);
    return record_copy_size(record, sample->stack) + bytes <= LARGEST_RECORD_BYTES ? bytes : 0;
}

void frames_append(const struct waiting_frames *waiting, struct kernel_record *copy, uint8_t *room)
{
    size_t bytes = waiting->words.count * sizeof(uint64_t);
    struct perf_event_header header = {copy->type, copy->misc | SAMPLE_HAS_FRAMES,
                                       (uint16_t)(sizeof header + copy->body.size + bytes)};

    memcpy(room + sizeof header + copy->body.size, waiting->words.items, bytes);
    memcpy(room, &header, sizeof header);
    copy->misc = header.misc;
    copy->body.size += bytes;
}
