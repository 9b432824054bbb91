/* Looks up each distinct location once, on all cores. */
#pragma once

#include "convert/resolve/location_tree.h"
#include "convert/resolve/module.h"
#include "convert/unwind/unwind.h"

/* A code_name that lasts. */
struct description {
    const char *image_name;
    enum unnamed_cause unnamed;
    uint64_t start, size;
    struct bytes code;
    const struct source_frame *frames;
    const struct code_run *runs; /* of `code`; only the function's first location has them */
    uint32_t frame_count, run_count;
    uint32_t holder; /* a location; those with the same one lie in the same function */
};

struct descriptions {
    struct description *by_location;
    ARRAY(struct description_group) groups; /* own the descriptions' frames and strings */
};

struct describe_request {
    const struct location_tree *tree;
    const struct modules *modules;
    struct unwind_tables *tables;
    size_t jobs;
    const struct console *console;
};

void descriptions_make(struct descriptions *descriptions, const struct describe_request *request);
void descriptions_free(struct descriptions *descriptions);
