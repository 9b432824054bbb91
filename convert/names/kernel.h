/* Names in the recording host's kernel and its modules. */
#pragma once

#include "convert/names/image.h"

struct kernel;

/*
 * Symbols come from the bundle; else from this machine, if it is the same boot; and from a vmlinux
 * with the recorded build id. `mappings` are the kernel's and the modules' own, where the source
 * has them, as perf.data does. Nothing is read until the first look-up. The arguments outlive it.
 */
struct kernel *kernel_new(struct image_store *store, const struct tape_header *header,
                          const struct bundle *bundle, const struct tape_mapping *mappings,
                          size_t mapping_count);
void kernel_free(struct kernel *kernel);

/* Any thread may call it. The addresses are those at run time; the name is NULL if there is none.
 */
struct image_symbol kernel_function_at(struct kernel *kernel, uint64_t address);

/*
 * Describes a run-time address, from one thread at a time. `name->start` is a run-time address
 * too. Returns the image's name, "[kernel]" or "[MODULE]", which lasts as long as `kernel`.
 */
const char *kernel_describe(struct kernel *kernel, uint64_t address, struct code_name *name);

/* As image_advice(). */
char *kernel_advice(struct kernel *kernel);
