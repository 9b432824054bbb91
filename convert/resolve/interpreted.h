/*
 * Puts the frames that an interpreter keeps on its heap at their place among the native ones: just
 * above the call of the evaluator that runs them, so that the leaf is still the code that ran.
 */
#pragma once

#include "convert/resolve/sites.h"

/* One for each thread. A zeroed one is ready. */
struct frame_placer {
    ARRAY(struct frame_run) runs;
    u32_array frames, merged, evaluators;
    ARRAY(uint8_t) kind_by_location;
    struct id_map location_by_word;
    const struct code_table *table; /* whose words those are */
    const struct runtime *runtime;  /* of the last frame that was known */
};

void frame_placer_add(struct frame_placer *placer, const struct sites *sites,
                      struct interpreted_frames frames, struct unwound *stack);
void frame_placer_free(struct frame_placer *placer);

/* For a location in a MODULE_INTERPRETED. `texts` keeps the strings. */
void interpreted_describe(const struct code_table *table, uint64_t address, struct interner *texts,
                          struct code_name *name);
