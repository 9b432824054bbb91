/*
 * The headers and sections of a little-endian ELF file of either class, as libelf reads them.
 * Threads may share one. Whatever lies outside the file reads as empty.
 */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "format/build_id.h"
#include "format/support/array.h"
#include "format/support/cursor.h"
#include "format/support/error.h"
#include "format/support/once.h"

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, memory_size, alignment;
};

struct elf_section {
    const char *name;
    uint32_t type, link, info;
    uint64_t flags, address, offset, size, alignment;
    struct bytes stored; /* as in the file, perhaps compressed */
    /* For a reader that unpacks it. `unpacked` is freed with the file. */
    struct once unpacking;
    struct buffer unpacked;
};

struct elf_file {
    char *path;
    struct bytes bytes;
    struct stat status;                 /* zeroed unless it was opened from disk */
    const struct bundled_file *bundled; /* if it is from a tape, for its opener to set */
    size_t word_size;
    uint32_t type, machine;
    uint64_t entry_point;
    struct build_id build_id;
    ARRAY(struct elf_segment) segments;
    ARRAY(struct elf_section) sections;

    /* Where the headers themselves lie, for one who copies the file. */
    uint64_t header_bytes, segments_offset, segments_bytes, sections_offset;
    size_t section_header_bytes;
    uint32_t names_section;

    bool has_holes;             /* entries of its tables may be missing, and read as zeros */
    const char *_Atomic damage; /* a fault that reading it has met, or NULL */
};

/* Maps a regular file, and opens nothing else. `err->code` is 0 if the content is at fault. */
struct elf_file *elf_file_open(const char *path, struct error *err);
/* The same for an ELF file that starts at `offset`, a multiple of the page size, in an archive. */
struct elf_file *elf_file_open_at(const char *path, uint64_t offset, struct error *err);
/*
 * The same for an open file, which may be closed afterwards; `path` is only its name. It needs no
 * system call but fstat, mmap and munmap. Reading a file that has since been cut raises SIGBUS.
 */
struct elf_file *elf_file_map(int fd, uint64_t offset, const char *path, struct error *err);
/* `bytes` must outlive the file. */
struct elf_file *elf_file_from_bytes(const char *path, struct bytes bytes, struct error *err);
void elf_file_close(struct elf_file *file);

/* `fault` is a literal. Only the first is kept, as later ones tend to follow from it. */
void elf_file_note_damage(struct elf_file *file, const char *fault);

/* The first section of that name or type that has content, or NULL. Finds .zdebug_* too. */
struct elf_section *elf_file_section_named(const struct elf_file *file, const char *name);
struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t index);

bool elf_section_is_compressed(const struct elf_section *section);

/* Of a kernel module: the section that is loaded at its start, and so has known addresses. */
const struct elf_section *elf_file_module_code(const struct elf_file *file);

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type);
/* What the file holds from `address` to the end of its section, or without sections its segment. */
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address);
/* The address of a file offset in an executable mapping. False if no segment holds it. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);

static inline bool elf_has_magic(struct bytes bytes)
{
    return bytes.size >= SELFMAG && memcmp(bytes.data, ELFMAG, SELFMAG) == 0;
}

/* `size` bytes from `offset`, or none if they are not all there. */
static inline struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size)
{
    struct cursor cursor = cursor_over(bytes);

    cursor_seek(&cursor, offset);
    return cursor_bytes(&cursor, size);
}

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
    return bytes_slice(bytes, offset, bytes.size - offset);
}

/* "" unless a terminated string starts there. */
static inline const char *bytes_string_at(struct bytes strings, uint64_t offset)
{
    /* The first test spares a scan of each string in any sound table. */
    bool ends = offset < strings.size && (strings.data[strings.size - 1] == '\0' ||
                                          memchr(strings.data + offset, 0, strings.size - offset));

    return ends ? (const char *)strings.data + offset : "";
}
