/*
 * libdw over chosen bytes. Given a whole file, libdw unpacks every debug section, knows zstd and
 * .dwp only in new versions, and opens whatever path the file names. So it is given no file.
 */
#pragma once

#include <elfutils/libdw.h>

#include "format/elf/elf_file.h"

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE_STR,
    DEBUG_LINE,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_SECTION_END,
};

struct dwarf_sections {
    struct bytes of[DEBUG_SECTION_END];
};

/* Unpacks the sections on up to `jobs` threads, so that dwarf_sections_of() finds them ready. */
void dwarf_sections_unpack(struct elf_file *file, size_t jobs);
/* `suffix` is "" or ".dwo". */
struct dwarf_sections dwarf_sections_of(struct elf_file *file, const char *suffix);
/* Sets an item for each compressed section, for dwarf_sections_with(). False if there is none. */
bool dwarf_sections_unpacked(struct elf_file *file, struct bytes *unpacked);
/* As dwarf_sections_of(), and unpacks nothing. */
struct dwarf_sections dwarf_sections_with(const struct elf_file *file,
                                          const struct bytes *unpacked);
/* Frees what dwarf_sections_of() unpacked. */
void dwarf_sections_drop(struct elf_file *file);

struct dwarf_reader {
    struct dwarf_sections sections;
    Dwarf *dwarf;
    Elf *elf;
    struct buffer headers;
};

/* Call it before any reader is opened, while no other thread runs. */
void dwarf_reader_prepare(void);

/* The bytes outlive the reader. False if libdw refuses them. */
bool dwarf_reader_open(struct dwarf_reader *reader, const struct dwarf_sections *sections);
/* Accepts a zeroed reader, and leaves one. */
void dwarf_reader_close(struct dwarf_reader *reader);

/* The entry that the attribute refers to, if `die` itself has it. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
/* Moves `die` one hop, to what it is an instance or a definition of. False if there is nothing. */
bool die_to_declaration(Dwarf_Die *die);

/* These also look along those hops. NULL or 0 if absent. */
Dwarf_Attribute *die_attribute(const Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found);
const char *die_string(const Dwarf_Die *die, unsigned attribute);
uint64_t die_number(const Dwarf_Die *die, unsigned attribute);

/* Steps through the children of an entry, which must come in rising order. */
bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child);
bool die_next_sibling(Dwarf_Die *die);

/* Deeper entries and further hops are ignored, which bounds recursion and ends cycles. */
enum { DIE_MAX_DEPTH = 250, DIE_MAX_HOPS = 8 };
