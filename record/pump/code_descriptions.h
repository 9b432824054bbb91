/*
 * The descriptions of interpreted code that the kernel has sent lately. Each segment of the tape
 * needs those that its samples use, though the kernel sent them before the segment began.
 */
#pragma once

#include "format/interpreted/frames.h"
#include "format/support/hash.h"

struct code_description {
    struct buffer bytes;
    uint64_t id, used_ns;
    uint64_t written_in; /* for the caller: 0, or a number for the last segment that has it */
};

/* A zeroed one is empty. */
struct code_descriptions {
    ARRAY(struct code_description) rows;
    struct id_map row_by_id; /* plus 1 */
    size_t total_bytes;
    uint64_t swept_ns;
};

/* NULL if there is no room to keep it. Rows last until the next call of this. */
struct code_description *code_descriptions_add(struct code_descriptions *all, uint64_t id,
                                               struct bytes description, uint64_t time_ns);
/* NULL if it is not known. */
struct code_description *code_descriptions_use(struct code_descriptions *all, uint64_t id,
                                               uint64_t time_ns);
void code_descriptions_free(struct code_descriptions *all);
