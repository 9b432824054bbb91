/*
 * "namespace::Class::function", for a C++ function that has no linkage name. gcc gives none to
 * what is local to a file, lambdas included.
 */
#pragma once

#include "convert/names/dwarf/reader.h"
#include "format/support/hash.h"

typedef ARRAY(Dwarf_Die) die_array;

/* The children of the entries seen so far: DWARF has no links to parents. Zeroed, it is empty. */
struct die_children {
    struct id_map by_parent;
    ARRAY(die_array) lists;
};

void die_children_free(struct die_children *children);

/* Appends "namespace::Class::". True if the function lies in another, or in something unnamed. */
bool put_qualifiers(struct die_children *children, Dwarf_Die *function, struct buffer *out);

/* NULL unless it is a mangled name. */
const char *die_mangled_name(Dwarf_Die *die);
