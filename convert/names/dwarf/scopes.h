/* Which function of a unit holds an address, and which calls were inlined there. */
#pragma once

#include "convert/names/dwarf/range_map.h"
#include "convert/names/dwarf/reader.h"
#include "format/support/hash.h"

/* How to read the address ranges of a unit's entries. */
struct code_bounds {
    uint64_t code_start; /* ranges below it are of code that the linker dropped */
    uint64_t split_base; /* a split unit's base address, which libdw has not been shown */
};

/* Adds the entry's ranges with that value. Returns the start of the first, or 0 if it has none. */
uint64_t die_add_ranges(Dwarf_Die *die, const struct code_bounds *bounds, struct range_map *map,
                        uint32_t value);

struct unit_function {
    Dwarf_Die die;
    uint64_t entry;
};

enum walk { WALKED_NOTHING, WALKED_NAMESPACES, WALKED_ALL };

/* Zero it, and set the first two. */
struct unit_functions {
    Dwarf_Die root;
    struct code_bounds bounds;
    enum walk walked;
    ARRAY(struct unit_function) functions;
    /* What each walk found, so that a deeper one changes no earlier answer. */
    struct range_map by_address[WALKED_ALL + 1];
    struct id_map by_origin; /* the tag is the walk */
    bool damaged;
};

void unit_functions_free(struct unit_functions *unit);

/* Each result is good until the next call, and NULL if there is no such function. */
struct unit_function *unit_function_at(struct unit_functions *unit, uint64_t address);
/* The out-of-line copy of an inlined function. `is_local` says that it may lie in another entry. */
struct unit_function *unit_function_from(struct unit_functions *unit, Dwarf_Die *origin,
                                         bool is_local);

struct inlined_call {
    Dwarf_Die die;
    uint32_t caller; /* the number of the call that it is in, or 0 */
};

/* The calls that were inlined in one function, numbered from 1. A zeroed one is empty. */
struct inlined_calls {
    ARRAY(struct inlined_call) calls;
    struct range_map innermost;
};

/* Replaces what `calls` held. */
void inlined_calls_read(struct inlined_calls *calls, Dwarf_Die *function,
                        const struct code_bounds *bounds);
void inlined_calls_free(struct inlined_calls *calls);
