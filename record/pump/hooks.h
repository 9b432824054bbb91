/* Where the pump puts records. */
#pragma once

#include "format/kernel_record.h"

struct pump_hooks {
    void *context;
    /* Room for a record of TAPE_SIDE_BAND or TAPE_SAMPLES, or NULL if the output is full. */
    void *(*reserve)(void *context, enum tape_kind kind, size_t size);
    /* `record` lies in that room. `event` is NULL unless it is a sample. */
    void (*commit)(void *context, enum tape_kind kind, const struct kernel_record *record,
                   const struct record_origin *origin, const struct tape_event *event);
    /* The number of the segment that they go to. Only the frames of interpreters need it. */
    uint32_t (*segment)(void *context);
};
