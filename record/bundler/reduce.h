/*
 * Copying an ELF file in pieces, or only those of its parts that give names and unwind rules. Every
 * part keeps its offset, so the program headers stay true. The other sections become SHT_NOBITS.
 *
 * Names come first. A piece of a symbol table, a string table or .eh_frame holds whole entries, so
 * the loss of one costs only those.
 */
#pragma once

#include "format/elf/elf_file.h"

enum reduction_level {
    KEEP_LAYOUT, /* the file's header and the program headers */
    KEEP_TABLES, /* only if reduction_is_possible() */
    KEEP_ALL,
};

struct reduced_piece {
    uint64_t offset;
    struct bytes bytes;
};

typedef ARRAY(struct reduced_piece) reduced_pieces;
typedef ARRAY(struct bytes) byte_ranges;

struct reduction;

/* Whether it has a sound table of sections. */
bool reduction_is_possible(const struct elf_file *elf);

/* `elf` outlives it. This reads little more than the headers. */
struct reduction *reduction_new(const struct elf_file *elf, enum reduction_level level,
                                struct error *err);
void reduction_free(struct reduction *reduction);

/* Appends all the bytes of the file that the copy is made from. */
void reduction_list_sources(const struct reduction *reduction, byte_ranges *ranges);

/* The small pieces without which no other can be understood. */
const reduced_pieces *reduction_headers(struct reduction *reduction);
/* Of those and all other pieces, none of which overlap. */
uint64_t reduction_size(struct reduction *reduction);

bool reduction_is_done(struct reduction *reduction);
bool reduction_has_names_done(struct reduction *reduction);
/* The next of the other pieces, which lasts until the next call. */
struct reduced_piece reduction_next(struct reduction *reduction);
