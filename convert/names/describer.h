/* Everything that is known of addresses in one image. Each thread has a describer of its own. */
#pragma once

#include "convert/names/image.h"

struct describer;

struct describer *describer_new(struct image *image);
void describer_free(struct describer *describer);

/* Quickest in rising order. The texts last as long as the describer. */
void describer_name(struct describer *describer, uint64_t address, struct code_name *name);
/* Appends the source of the function that `name` was just filled with, as far as it is known. */
void describer_code_runs(struct describer *describer, const struct code_name *name,
                         code_run_array *runs);

/* Caches what the image's describers learned, and frees what they shared. None may be left. */
void image_describe_end(struct image *image);
