/* Makes the sample that the kernel would have written of a thread that is not running. */
#pragma once

#include "format/kernel_record.h"
#include "record/waits/shared.h"

/*
 * Appends a record in the layout of `event`, not yet masked, with `raw` as its raw data. It reads
 * the thread's stack from /proc, which may block, unless `with_user_state` is false. A wait
 * without a time gets that at which the reading ends.
 */
void made_sample_put(struct buffer *out, const struct tape_event *event,
                     const struct open_wait *wait, struct bytes raw, bool with_user_state);

/* The words of `open_wait.registers`, which is the kernel's struct pt_regs. */
#if defined(__x86_64__)
enum { REGISTER_FRAME = 4, REGISTER_INSTRUCTION = 16, REGISTER_STACK = 19 };
#else
enum { REGISTER_FRAME = 29, REGISTER_STACK = 31, REGISTER_INSTRUCTION = 32 };
#endif
