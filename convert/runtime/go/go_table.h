/*
 * The table that Go's runtime uses for its own tracebacks, and that stripping therefore leaves:
 * functions, lines, frame sizes and, since Go 1.18, inlined calls. Threads may share it.
 */
#pragma once

#include "convert/names/symbols/code_name.h"
#include "convert/runtime/go/go_module.h"

enum go_version { GO_1_2, GO_1_16, GO_1_18, GO_1_20 };

/* A zeroed table is empty. */
struct go_table {
    enum go_version version;
    size_t instruction_size, word_size;
    uint64_t function_count;
    uint64_t text; /* what entries count from */
    struct bytes names, unit_files, file_names, values;
    struct bytes index, records; /* of functions */
    struct bytes function_data;  /* holds the inlined calls; may be empty */
    bool has_unknown_layout;     /* so its inlined calls cannot be found */
};

/* False if it is damaged, or of an unknown version. The table points into the module's bytes. */
bool go_table_read(struct go_table *table, const struct go_module *module);

struct go_function {
    const char *name;
    uint64_t start, size;
    uint32_t depth_values, file_values, line_values, call_values; /* offsets, or 0 */
    uint32_t first_unit_file, declared_line;
    struct bytes inlined_calls;
    bool has_inlined_calls; /* whether or not their table is at hand */
};

bool go_table_function_at(const struct go_table *table, uint64_t address,
                          struct go_function *function);
/* How far the function has lowered the stack pointer at `address`. */
bool go_table_stack_depth(const struct go_table *table, const struct go_function *function,
                          uint64_t address, uint64_t *bytes);
/* Sets the extent of `name`, and pushes its frames. */
void go_table_describe(const struct go_table *table, const struct go_function *function,
                       uint64_t address, struct code_name *name);
