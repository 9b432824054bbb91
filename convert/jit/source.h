/* One JIT file, read. */
#pragma once

#include "convert/jit/code.h"
#include "format/bundle.h"

/* From `from_ns` on, `code` lies at its addresses, and hides whatever lay there. */
struct jit_placement {
    uint64_t from_ns;
    bool vacates; /* the code has moved away from there instead */
    struct jit_code code;
};

typedef ARRAY(struct jit_line) jit_line_array;

/* A zeroed source is empty. */
struct jit_source {
    struct bundle_file about;               /* a shallow copy */
    ARRAY(struct jit_placement) placements; /* in the file's order */
    ARRAY(jit_line_array) line_tables;      /* none is empty */
    uint64_t bad_count;                     /* lines or records */
    bool stamps_are_tsc;
};

/* The runs of a file between its holes. Any but the first may start within a line or a record. */
typedef ARRAY(struct bytes) extent_list;

static inline void jit_source_claim(const struct jit_source *source, struct jit_code *code)
{
    code->runtime = runtime_of_code(&source->about, code->name);
    code->keeps_frame_pointer = source->about.keeps_frame_pointer;
}

/*
 * The readers leave times as the file has them, 0 in a perf map. jitdump_read() fails only if the
 * file does not start as a jitdump.
 */
void perf_map_read(struct jit_source *source, const extent_list *extents);
bool jitdump_read(struct jit_source *source, const extent_list *extents, struct error *err);

static inline void jit_source_free(struct jit_source *source)
{
    array_each (table, &source->line_tables)
        array_free(table);
    array_free(&source->line_tables);
    array_free(&source->placements);
}
