/*
 * Reads the frames of threads that are asleep, where no BPF program runs for them. It is the same
 * walk that the kernel has verified, and gives the records that the kernel would.
 */
#pragma once

#include "format/kernel_record.h"
#include "format/support/hash.h"

/* A zeroed one is empty. The caller frees both members. */
struct sleeping_frames {
    struct buffer code; /* records that describe the code of all threads so far, each once */
    struct id_map described;
};

/*
 * Appends the record of the thread's frames to `out`, if it has any. Its id is 0. `anchor` is from
 * runtime_frames_anchor(). It can block for as long as the thread's memory does.
 */
void sleeping_frames_read(struct sleeping_frames *all, const struct record_origin *thread,
                          uint64_t anchor, struct buffer *out);
