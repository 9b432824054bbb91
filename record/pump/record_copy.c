#include "record/pump/record_copy.h"

enum { TASK_BYTES = 2 * sizeof(uint32_t) };

struct record_cut record_find_cut(const struct tape_event *event,
                                  const struct kernel_record *record)
{
    struct kernel_sample sample;
    uint64_t size;

    if (!event || !(event->sample_type & PERF_SAMPLE_STACK_USER) ||
        !kernel_sample_parse(event, record, &sample) || !sample.stack.data)
        return (struct record_cut){0};
    memcpy(&size, sample.stack.data - sizeof size, sizeof size);

    /* A size of 0 would say that the count of used bytes does not follow. */
    uint64_t kept_bytes = MIN(size, MAX((sample.stack.size + 7) / 8 * 8, 8));

    return (struct record_cut){
        .stack_offset = (size_t)(sample.stack.data - record->body.data),
        .kept_bytes = kept_bytes,
        .cut_bytes = size - kept_bytes,
        .used_bytes = sample.stack.size,
    };
}

struct kernel_record record_copy(const struct kernel_record *record, const struct record_cut *cut,
                                 uint8_t *room)
{
    struct perf_event_header header = {record->type, record->misc,
                                       (uint16_t)record_copy_size(record, cut)};
    size_t front = cut->stack_offset + cut->kept_bytes, back = front + cut->cut_bytes;
    uint8_t *body = room + sizeof header;

    memcpy(room, &header, sizeof header);
    memcpy(body + front, record->body.data + back, record->body.size - back);
    if (cut->kept_bytes) {
        size_t used_end = cut->stack_offset + cut->used_bytes;

        memcpy(body, record->body.data, used_end);
        memset(body + used_end, 0, front - used_end);
        memcpy(body + cut->stack_offset - sizeof cut->kept_bytes, &cut->kept_bytes,
               sizeof cut->kept_bytes);
    } else {
        memcpy(body, record->body.data, front);
    }
    return (struct kernel_record){header.type, header.misc, {body, header.size - sizeof header}};
}

void record_hide_origin(uint8_t *copy)
{
    struct perf_event_header header;

    memcpy(&header, copy, sizeof header);
    memset(copy + header.size - RECORD_TRAILER_BYTES, 0xff, TASK_BYTES);
}

void record_hide_neighbour(uint8_t *copy)
{
    memset(copy + sizeof(struct perf_event_header), 0xff, TASK_BYTES);
}
