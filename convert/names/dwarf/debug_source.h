/* An image's DWARF sections and the index of their units, which the threads that read it share. */
#pragma once

#include "convert/cache/cache.h"
#include "convert/names/dwarf/range_map.h"
#include "convert/names/dwarf/reader.h"
#include "convert/names/search/image_files.h"

#define DAMAGED_DWARF "its DWARF cannot be read"

struct debug_source {
    struct image_files *files;
    struct elf_file *file, *shared_file; /* the second is dwz's, or NULL */
    uint64_t code_start, built_s;
    struct cache_key key;
    atomic_bool warned_of_split_unit;

    struct once loaded;
    struct dwarf_sections sections, shared_sections;
    struct range_map unit_by_address; /* to a number in `unit_offsets`, from 1 */
    u64_array unit_offsets;           /* of their first entries */
    struct cache_entry cached, shared_cached;
};

/* NULL if the image has no DWARF. It reads none yet. */
struct debug_source *debug_source_open(struct image_files *files);
/* Any thread may call it. It fills in what follows `loaded`. */
void debug_source_load(struct debug_source *source);
void debug_source_close(struct debug_source *source);
