/* Lines and inlined functions from an image's DWARF. It reads only the units that are asked of. */
#pragma once

#include "convert/names/dwarf/debug_source.h"
#include "convert/names/symbols/name_cache.h"
#include "convert/names/symbols/symbol_table.h"

struct debug_info;

/* For one thread at a time. The arguments outlive it. */
struct debug_info *debug_info_open(struct debug_source *source, const struct symbol_table *symbols,
                                   struct name_cache *names);
void debug_info_close(struct debug_info *info);

/*
 * `name` has no frame, or the one that the symbol table gives, which keeps its name. Adds what
 * DWARF knows. Quickest in rising order, and the same in any. False if the answer depends on more
 * than the source's files, as that of a split unit does.
 */
bool debug_info_describe(struct debug_info *info, uint64_t address, struct code_name *name);

/* Appends runs from `start` on, for `size` bytes or as far as the line table goes. */
void debug_info_code_runs(struct debug_info *info, uint64_t start, uint32_t size,
                          code_run_array *runs);
