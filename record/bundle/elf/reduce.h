/*
 * Copying an ELF file, or only its parts that give names and unwind rules. Every part keeps its
 * offset, so the program headers stay true. The other sections become SHT_NOBITS.
 */
#pragma once

#include "record/bundle/elf/elf_file.h"

#define ELF_MAX_REDUCED_BYTES (512 * MIB)

/* Takes pieces that do not overlap. It may read from the file's source, once it has the bytes. */
struct elf_sink {
    bool (*put)(void *context, uint64_t offset, struct bytes bytes, struct error *err);
    void *context;
};

/* The file must have sections. It takes about 1 MiB of memory, whatever the file's size. */
bool elf_copy_reduced(const struct elf_file *elf, const struct elf_sink *sink, struct error *err);

/* All of it, in order, in pieces of ELF_PIECE_BYTES. */
bool elf_copy_whole(const struct elf_file *elf, const struct elf_sink *sink, struct error *err);
