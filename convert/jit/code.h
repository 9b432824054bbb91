/* A piece of generated code, as a JIT file describes it. It points into the file's content. */
#pragma once

#include "format/support/buffer.h"

/* Holds from its offset up to the next. Those of one offset are an inline chain, innermost first.
 */
struct jit_line {
    uint32_t offset;
    uint32_t line;
    uint32_t order; /* in the file */
    struct bytes file;
    const char *method; /* NULL unless it is part of an inline chain */
};

/* One function at one place. */
struct jit_code {
    uint64_t start, size;
    struct bytes name;     /* as in the file */
    struct bytes code;     /* or empty */
    struct bytes eh_frame; /* from a jitdump's unwind record, or empty */
    uint64_t eh_frame_address;
    const struct jit_line *lines;
    uint32_t line_count;
    bool from_jvm;
    bool keeps_frame_pointer; /* for certain, though it is a JVM's */
    bool python_trampoline;
};

static inline bool jit_code_name_starts_with(const struct jit_code *code, const char *prefix)
{
    size_t length = strlen(prefix);

    return code->name.size >= length && memcmp(code->name.data, prefix, length) == 0;
}

/* From `from_ns` up to, and not including, `until_ns`. */
struct jit_period {
    uint64_t from_ns, until_ns;
};

static inline void jit_period_narrow(struct jit_period *period, uint64_t from_ns, uint64_t until_ns)
{
    period->from_ns = MAX(period->from_ns, from_ns);
    period->until_ns = MIN(period->until_ns, until_ns);
}
