/* FORK and EXIT records, each as its difference from the last: a busy server has 100,000 a second.
 */
#pragma once

#include "format/kernel_record.h"
#include "format/support/buffer.h"
#include "format/support/cursor.h"

enum { TASK_RECORD_WORDS = 8 };

/* Appends a side-band payload that decodes to the same records. False if they are too few to gain.
 */
bool task_delta_encode(struct bytes records, struct buffer *out);

/* Zero it for each chunk. */
struct task_decoder {
    struct cursor ids, times;
    bool has_streams;
    uint64_t last[2][TASK_RECORD_WORDS]; /* the last FORK and the last EXIT */
};

/* As kernel_record_next(), for coded payloads too. The record lasts until the next call. */
bool task_decoder_next(struct task_decoder *decoder, struct cursor *records,
                       struct kernel_record *record);
