/* Where code comes from, and so where its names are looked up. */
#pragma once

#include "convert/input/code_table.h"
#include "convert/jit/jit.h"
#include "convert/names/kernel.h"
#include "format/support/hash.h"

enum module_kind {
    MODULE_IMAGE,
    MODULE_KERNEL,
    MODULE_GENERATED,
    MODULE_INTERPRETED, /* its addresses are the words of frames, without their top bit */
    MODULE_PLACEHOLDER, /* stands for code that could not be placed, or marks a stack */
};

struct module {
    enum module_kind kind;
    const char *name; /* of its image in the profile */
    uint32_t machine;
    struct image *image;
    const char *path;
    struct kernel *kernel;
    struct build_id kernel_build_id;
    struct jit *jit;
    const struct code_table *interpreted;
    runtime_set runtimes; /* of the process that generated the code */
    const char *function; /* a placeholder's only one */
    enum unnamed_cause unnamed;
};

/* The image, kernel, JIT or table that names its code, as a number; 0 for a placeholder. */
static inline uintptr_t module_source(const struct module *module)
{
    return (uintptr_t)module->image | (uintptr_t)module->kernel | (uintptr_t)module->jit |
           (uintptr_t)module->interpreted;
}

/* `code` is that of a location in the function, or NULL. */
enum function_role module_role_of(const struct module *module, const struct jit_code *code,
                                  const struct profile_function *function);

/* Every table starts with these rows. */
enum placeholder {
    PLACEHOLDER_TRUNCATED = 1,
    PLACEHOLDER_MISSING_CALLER,
    PLACEHOLDER_NO_STACK,
    PLACEHOLDER_EARLIER_WAIT,
    PLACEHOLDER_NO_MAPPING,
    PLACEHOLDER_IN_DOUBT,
    PLACEHOLDER_HYPERVISOR,
    PLACEHOLDER_GUEST_KERNEL,
    PLACEHOLDER_GUEST_USER,
    PLACEHOLDER_BAD_RECORD,
    PLACEHOLDER_UNREADABLE_FRAME,
    /* A function of the kernel that is known by its name alone: the profile's text `address`. */
    PLACEHOLDER_KERNEL_FUNCTION,
};

struct modules {
    ARRAY(struct module) rows;
    struct interner names;
    struct id_map row_by_source_and_name;
};

void modules_init(struct modules *modules);
void modules_free(struct modules *modules);

/* The row for `module`, whose `name` is taken from `name`. Equal modules share one. */
uint32_t modules_add(struct modules *modules, struct module module, struct bytes name);
