/* Split DWARF: the part of a unit that lies in a .dwo file, or in the binary's .dwp package. */
#pragma once

#include "convert/names/dwarf/reader.h"
#include "convert/names/search/image_files.h"

/* Zero it, and set the first three. */
struct split_finder {
    struct image_files *files;
    const struct dwarf_sections *sections; /* that hold the skeleton units */
    atomic_bool *warned;
    bool packages_opened;
    ARRAY(struct elf_file *) packages;
};

struct split_unit {
    struct elf_file *file; /* NULL if it is in a package */
    struct dwarf_reader reader;
    Dwarf_Die root;
};

/* The file that has the other part, or NULL if the unit is whole. */
const char *split_unit_name(const Dwarf_Die *skeleton);
/* NULL if the unit is whole, or if its other part is not found; the first of those is warned of. */
struct split_unit *split_unit_open(struct split_finder *finder, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);

void split_finder_free(struct split_finder *finder);
