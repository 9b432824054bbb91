#include "record/pump/record_copy.h"

enum { TASK_BYTES = 2 * sizeof(uint32_t), MISC_MMAP_BUILD_ID = 1 << 14 };

struct kernel_record record_copy(const struct kernel_record *record, struct bytes stack,
                                 uint8_t *room)
{
    struct perf_event_header header = {record->type, record->misc,
                                       (uint16_t)record_copy_size(record, stack)};
    const uint8_t *rest = record->body.data, *end = rest + record->body.size;

    /*
     * No event of ours asks for build ids, but the kernel passes on the flag of another's that did.
     */
    if (record->type == PERF_RECORD_MMAP2)
        header.misc &= ~MISC_MMAP_BUILD_ID;

    uint8_t *body = mempcpy(room, &header, sizeof header), *out = body;

    if (stack.data) {
        uint64_t kept_bytes = stack_copy_kept_bytes(stack);

        out = mempcpy(out, rest, (size_t)(stack.data - rest) - sizeof kept_bytes);
        out = mempcpy(out, &kept_bytes, sizeof kept_bytes);
        memset(mempcpy(out, stack.data, stack.size), 0, kept_bytes - stack.size);
        out += kept_bytes;
        rest = stack.data + stack_copy_room(stack);
    }
    memcpy(out, rest, (size_t)(end - rest));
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
