#include "record/bundler/find_elf.h"

#include <errno.h>

#include "format/support/units.h"

enum { PAGE_BYTES = 4096, MAX_CANDIDATES = 16 };

/* How far before its code an ELF file may begin. */
#define MAX_DISTANCE_BYTES (256 * MIB)

/* Where its last segment or table ends. Only a file's own size tells that otherwise. */
static uint64_t extent_of(const struct elf_file *elf)
{
    uint64_t end = elf->sections_offset + elf->sections.count * elf->section_header_bytes;

    end = MAX(end, elf->segments_offset + elf->segments_bytes);
    array_each (segment, &elf->segments)
        end = MAX(end, segment->offset + segment->file_size);
    array_each (section, &elf->sections)
        if (section->stored.size)
            end = MAX(end, section->offset + section->size);
    return MIN(end, elf->bytes.size);
}

static bool has_code_at(const struct elf_file *elf, uint64_t offset)
{
    array_each (segment, &elf->segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            (segment->offset & -(64 * KIB)) <= offset &&
            offset < segment->offset + segment->file_size)
            return true;
    return false;
}

static struct elf_file *find_stored(struct bytes file, uint64_t mapped_offset, uint64_t *offset)
{
    uint64_t lowest = MAX(mapped_offset, MAX_DISTANCE_BYTES + PAGE_BYTES) - MAX_DISTANCE_BYTES;
    struct error ignored;
    unsigned candidates = 0;

    for (*offset = mapped_offset & -(uint64_t)PAGE_BYTES;
         *offset >= lowest && candidates < MAX_CANDIDATES; *offset -= PAGE_BYTES) {
        struct bytes rest = bytes_from(file, *offset);

        if (!elf_has_magic(rest))
            continue;
        candidates++;

        struct elf_file *elf = elf_file_from_bytes("", rest, &ignored);
        bool fits = elf && has_code_at(elf, mapped_offset - *offset);

        rest.size = fits ? extent_of(elf) : 0;
        elf_file_close(elf);
        if (fits)
            return elf_file_from_bytes("", rest, &ignored);
    }
    return NULL;
}

struct elf_file *find_elf(struct bytes file, uint64_t mapped_offset, uint64_t *offset,
                          struct error *err)
{
    struct elf_file *outer = elf_file_from_bytes("", file, err);
    struct elf_file *stored = outer && (!mapped_offset || has_code_at(outer, mapped_offset))
                                  ? NULL
                                  : find_stored(file, mapped_offset, offset);

    if (stored) {
        elf_file_close(outer);
        return stored;
    }
    *offset = 0;
    if (!outer && !elf_has_magic(file))
        err->code = ENOEXEC;
    return outer;
}
