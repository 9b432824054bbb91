/* The headers of an untrusted ELF file of either class, read in pieces of bounded size. */
#pragma once

#include <elf.h>

#include "format/wire.h"
#include "record/bundle/access/courier.h"

#define ELF_PIECE_BYTES COURIER_MAX_READ_BYTES

struct elf_source {
    uint64_t size;
    /* Exactly `size` bytes, at most ELF_PIECE_BYTES, which last until the next call. */
    bool (*read)(const struct elf_source *source, uint64_t offset, size_t size, struct bytes *bytes,
                 struct error *err);
    void *context;
    const void *file;
};

struct elf_section {
    const char *name;
    uint32_t type, link, info;
    uint64_t flags, address, offset, size;
};

struct elf_file {
    struct elf_source source;
    size_t word_bytes; /* 4 or 8 */
    uint16_t machine;
    uint64_t header_bytes;
    uint64_t segments_offset, segments_bytes;
    uint64_t sections_offset;
    size_t section_header_bytes;
    uint32_t names_section;
    ARRAY(struct elf_section) sections; /* none if the table is missing or damaged */
    struct buffer names;
    struct build_id build_id;
};

/* `elf` needs elf_file_free() even after a failure. `err->code` is ENOEXEC if it is not ELF. */
bool elf_file_read(struct elf_file *elf, const struct elf_source *source, struct error *err);
void elf_file_free(struct elf_file *elf);

/* Fails if the bytes are not all in the file. */
bool elf_file_bytes(const struct elf_file *elf, uint64_t offset, size_t size, struct bytes *bytes,
                    struct error *err);
/* NULL if there is none with content. */
const struct elf_section *elf_file_section(const struct elf_file *elf, const char *name);

/* A source over `*memory`, which outlives it. */
struct elf_source elf_source_in_memory(const struct bytes *memory);
