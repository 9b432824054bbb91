/* Reading and editing records of the recorder's own events, whose layout is known. */
#pragma once

#include "record/mask/stack_copy.h"

/* Every event has these, so a sample starts with its id, address, task, time and CPU. */
#define RECORD_SAMPLE_START (TAPE_SAMPLE_ID | PERF_SAMPLE_IP)

/* Any other record ends in its task, time, CPU and id. */
enum { RECORD_TRAILER_BYTES = 32 };

static inline struct record_origin record_origin_of(const struct kernel_record *record)
{
    struct cursor fields = cursor_over(record->body);
    struct record_origin origin = {0};

    if (record->type == PERF_RECORD_SAMPLE) {
        origin.id = cursor_u64(&fields);
        cursor_skip(&fields, sizeof(uint64_t));
    } else {
        cursor_seek(&fields, record->body.size - RECORD_TRAILER_BYTES);
    }
    origin.pid = cursor_u32(&fields);
    origin.tid = cursor_u32(&fields);
    origin.time_ns = cursor_u64(&fields);
    origin.cpu = cursor_u32(&fields);
    return origin;
}

/* Writes record_copy_size() bytes to `room`: the record, less the unfilled tail of its `stack`. */
struct kernel_record record_copy(const struct kernel_record *record, struct bytes stack,
                                 uint8_t *room);

/* These set a task's pid and tid to -1 in a copy: in its trailer, and in a SWITCH_CPU_WIDE. */
void record_hide_origin(uint8_t *copy);
void record_hide_neighbour(uint8_t *copy);
