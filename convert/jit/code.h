/* A piece of generated code, as a JIT file describes it. It points into the file's content. */
#pragma once

#include "convert/runtime/interface/runtime.h"
#include "format/support/once.h"

/* perf puts each function this far into an ELF file, so some runtimes add it to every line. */
enum { PERF_TEXT_OFFSET = 0x40 };

/*
 * Holds from its offset up to the next. Those of one offset are an inline chain, innermost first.
 */
struct jit_line {
    uint32_t offset;
    uint32_t line;
    uint32_t order; /* in the file */
    struct bytes file;
    const char *method; /* NULL unless it is part of an inline chain */
};

/* A function as its runtime lists it, whether it is interpreted, compiled or inlined. */
struct jit_method {
    const char *prefix, *name; /* its announced name is the two together */
    const char *file;          /* or "" */
    uint64_t bytecodes;        /* their address, or 0 */
    uint32_t bytecode_size;
    struct bytes lines; /* as in the file */
};

/* One frame of an inline chain. Scopes are numbered from 1. */
struct jit_scope {
    const struct jit_method *method; /* NULL if it was never listed */
    uint32_t bytecode_index;
    uint32_t outer; /* the scope that it is inlined into, or 0 */
};

/* It starts where the range before it ends. */
struct jit_range {
    uint32_t end;
    uint32_t scope; /* the innermost, or 0 */
};

/* What a JITDUMP_SCOPES record says of a piece of code. */
struct jit_scopes {
    ARRAY(struct jit_range) ranges;
    ARRAY(struct jit_scope) scopes;
    struct bytes notes; /* for its runtime to read */
    uint32_t machine;   /* EM_* */
    /* What the runtime makes of the code when it is first needed, as one block for free(). */
    struct once analysed;
    void *analysis;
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
    struct jit_scopes *scopes; /* or NULL */
    /* If it is no code, but the handle by which an interpreter's frames name this method. */
    const struct jit_method *method;
    const struct runtime *runtime; /* or NULL */
    bool keeps_frame_pointer;      /* its runtime said so */
};

static inline bool jit_name_starts_with(struct bytes name, const char *prefix)
{
    size_t length = strlen(prefix);

    return name.size >= length && memcmp(name.data, prefix, length) == 0;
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

/* Whether `time_ns` has reached `border_ns`. Narrows `period` to that side of the border. */
static inline bool jit_period_is_past(struct jit_period *period, uint64_t time_ns,
                                      uint64_t border_ns)
{
    bool is_past = time_ns >= border_ns;

    jit_period_narrow(period, is_past ? border_ns : 0, is_past ? UINT64_MAX : border_ns);
    return is_past;
}
