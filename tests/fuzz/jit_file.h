/* What the targets for perf maps and for jitdumps share. */
#pragma once

#include "convert/jit/code_index.h"
#include "convert/jit/jit.h"

/* The input as a file with a hole in it. */
static inline void split_input(const uint8_t *data, size_t size, extent_list *extents)
{
    array_push(extents, (struct bytes){data, size - size / 4});
    array_push(extents, (struct bytes){data + size - size / 4, size / 4});
}

/* Looks up and describes all of the source's code, and frees the source. */
static inline void use_source(struct jit_source *source)
{
    struct bundle *bundle = bundle_new();
    struct code_name name = {0};
    struct code_index index = {0};

    bundle_finish(bundle);

    struct jit *jit = jit_load(&(struct tape_header){0}, bundle, UINT64_MAX, NULL);

    bool has_unused_places = false;

    array_each (placement, &source->placements)
        has_unused_places |= placement->vacates && placement->is_punctual;
    code_index_add(&index, source);
    code_index_finish(&index);
    array_each (placement, &source->placements) {
        struct jit_code *code = &placement->code;
        struct jit_period holds = {0, UINT64_MAX};
        uint64_t address = code->start + code->size / 2;

        /* At the end of time, all code is gone. */
        if (code->size && placement->by_ns != UINT64_MAX &&
            !code_index_find(&index, placement->by_ns, address, &holds).current &&
            !has_unused_places)
            abort();
        if (code->size % 2)
            code->runtime = runtime_of_code(&(struct bundle_file){.from_jvm = true}, code->name);
        jit_describe(jit, code, address, &name);
    }
    array_free(&name.frames);
    code_index_free(&index);
    jit_free(jit);
    bundle_free(bundle);
    jit_source_free(source);
}
