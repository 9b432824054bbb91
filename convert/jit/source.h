/* One JIT file, read. */
#pragma once

#include "convert/jit/code.h"
#include "format/bundle.h"

/* Code that came to lie at its addresses, and hid whatever lay there. */
struct jit_placement {
    /*
     * It was announced between these times. They are equal for a stamp; 0 and the end if unknown.
     */
    uint64_t after_ns, by_ns;
    uint64_t gone_ns;      /* a snapshot's entry holds only until the next snapshot */
    uint64_t unwatched_ns; /* what was announced from then on may be missing from the recording */
    bool vacates;          /* the code has moved away from there instead */
    struct jit_code code;
    bool is_by_heir; /* another process than the file's maker wrote it */
    bool
        is_punctual; /* it was announced before it could run, whatever its runtime does otherwise */
};

static inline struct jit_placement jit_placement_at(uint64_t stamp, struct jit_code code)
{
    return (struct jit_placement){stamp, stamp, UINT64_MAX, UINT64_MAX, false, code};
}

/* Whether a sample may be given either. Code bytes and lines hold only for one start. */
static inline bool jit_same_function(const struct jit_placement *a, const struct jit_placement *b)
{
    bool has_details = a->code.code.size || a->code.line_count;
    const struct jit_method *x = a->code.method, *y = b->code.method;

    if ((x || y) && (!x || !y || strcmp(x->prefix, y->prefix) != 0))
        return false;
    return a->vacates == b->vacates && bytes_equal(a->code.name, b->code.name) &&
           (!has_details || (a->code.start == b->code.start && a->code.size == b->code.size));
}

typedef ARRAY(struct jit_line) jit_line_array;

/* A zeroed source is empty. */
struct jit_source {
    struct bundle_file about;               /* a shallow copy */
    ARRAY(struct jit_placement) placements; /* in the file's order */
    ARRAY(jit_line_array) line_tables;      /* none is empty */
    ARRAY(struct jit_method *) methods;
    ARRAY(struct jit_scopes *) scopes;
    size_t read_count;       /* of placements, before any was left to an ancestor */
    uint64_t bad_count;      /* lines or records */
    uint64_t began_after_ns; /* when the file that it replaced was last seen; 0 if unknown */
    uint32_t machine;        /* of a jitdump */
    bool stamps_are_tsc;
    bool is_whole; /* nothing is missing at its end but what had yet to be written */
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
    array_each (method, &source->methods)
        free(*method);
    array_free(&source->methods);
    array_each (scopes, &source->scopes) {
        array_free(&(*scopes)->ranges);
        array_free(&(*scopes)->scopes);
        free((*scopes)->analysis);
        free(*scopes);
    }
    array_free(&source->scopes);
    array_free(&source->placements);
}
