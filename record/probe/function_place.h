/* Finds a function's code in a binary, for a uprobe. */
#pragma once

#include "record/target/target.h"

enum { MAX_NAMESAKES = 16 };

struct function_place {
    int fd; /* of the binary */
    char *path;
    u64_array offsets; /* in the file, of each function of that name */
};

/*
 * `binary` is a path, or the name of a program or library: "libc" means what the target has mapped
 * by that name, or else the system's. The file is parsed by a confined child. `place` starts with
 * an `fd` of -1, and needs function_place_free() even after a failure.
 */
bool function_place_find(struct function_place *place, const struct target *target,
                         const char *binary, const char *function, struct error *err);
void function_place_free(struct function_place *place);
