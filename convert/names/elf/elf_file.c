#include "convert/names/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "convert/names/elf/unpack.h"
#include "format/support/file.h"
#include "format/support/text.h"

static const char cut_short[] = "it is cut short";

static bool map_regular_file(const char *path, struct bytes *bytes, struct stat *status,
                             struct error *err)
{
    /* Merely opening a device can have effects. */
    if (stat(path, status) != 0)
        return fail_errno(err, errno, "cannot open it");
    if (!S_ISREG(status->st_mode))
        return fail_errno(err, ENODEV, "it is not a regular file");

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    void *data = MAP_FAILED;

    if (fd >= 0 && fstat(fd, status) == 0)
        data = mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close_fd(&fd);
    if (data == MAP_FAILED)
        return status->st_size ? fail_errno(err, errno, "cannot read it")
                               : fail(err, "it is empty");
    *bytes = (struct bytes){data, (size_t)status->st_size};
    return true;
}

static void unmap_file(struct bytes bytes)
{
    if (bytes.data)
        munmap((void *)bytes.data, bytes.size);
}

void elf_file_note_damage(struct elf_file *file, const char *fault)
{
    if (!file->damage)
        file->damage = fault;
}

struct header_table {
    uint64_t offset, entry_size, count;
};

static struct cursor table_entry(const struct elf_file *file, const struct header_table *table,
                                 uint64_t index)
{
    struct bytes entries = bytes_from(file->bytes, table->offset);

    return cursor_over(bytes_slice(entries, index * table->entry_size, table->entry_size));
}

static void read_segments(struct elf_file *file, const struct header_table *table)
{
    size_t word = file->word_size;

    for (uint64_t i = 0; i < table->count; i++) {
        struct cursor entry = table_entry(file, table, i);
        struct elf_segment segment = {.type = cursor_u32(&entry)};

        if (word == 8)
            segment.flags = cursor_u32(&entry);
        segment.offset = cursor_number(&entry, word);
        segment.address = cursor_number(&entry, word);
        cursor_skip(&entry, word);
        segment.file_size = cursor_number(&entry, word);
        segment.memory_size = cursor_number(&entry, word);
        if (word == 4)
            segment.flags = cursor_u32(&entry);
        segment.alignment = cursor_number(&entry, word);
        if (entry.failed) {
            elf_file_note_damage(file, cut_short);
            return;
        }
        array_push(&file->segments, segment);
    }
}

static bool read_section(struct elf_file *file, struct cursor entry, struct bytes names,
                         struct elf_section *section)
{
    size_t word = file->word_size;

    *section = (struct elf_section){.name = bytes_string_at(names, cursor_u32(&entry))};
    section->type = cursor_u32(&entry);
    section->flags = cursor_number(&entry, word);
    section->address = cursor_number(&entry, word);

    uint64_t offset = cursor_number(&entry, word);

    section->size = cursor_number(&entry, word);
    section->link = cursor_u32(&entry);
    cursor_skip(&entry, sizeof(Elf64_Word));
    section->alignment = cursor_number(&entry, word);
    if (section->type != SHT_NOBITS && section->type != SHT_NULL)
        section->stored = bytes_slice(file->bytes, offset, section->size);
    if (entry.failed || (section->type != SHT_NOBITS && section->type != SHT_NULL &&
                         section->stored.size != section->size))
        elf_file_note_damage(file, cut_short);
    return !entry.failed;
}

static void read_sections(struct elf_file *file, const struct header_table *table,
                          uint32_t names_index)
{
    struct elf_section first, names, section;

    if (!table->offset ||
        !read_section(file, table_entry(file, table, 0), (struct bytes){0}, &first))
        return;

    /* Numbers too large for the file's header are kept in section 0. */
    uint64_t count = table->count ? table->count : first.size;

    if (names_index == SHN_XINDEX)
        names_index = first.link;
    read_section(file, table_entry(file, table, names_index), (struct bytes){0}, &names);
    for (uint64_t i = 0; i < count; i++) {
        if (!read_section(file, table_entry(file, table, i), names.stored, &section))
            return;
        array_push(&file->sections, section);
    }
}

struct build_id elf_notes_build_id(struct bytes notes, uint64_t alignment)
{
    uint64_t padding_mask = alignment == 8 ? 7 : 3;

    for (struct cursor cursor = cursor_over(notes); cursor_left(&cursor);) {
        uint32_t owner_size = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct bytes owner = cursor_bytes(&cursor, owner_size);

        cursor_skip(&cursor, -cursor.offset & padding_mask);

        struct bytes id = cursor_bytes(&cursor, size);

        if (type == NT_GNU_BUILD_ID && bytes_equal(owner, (struct bytes){(const void *)"GNU", 4}))
            return build_id_from(id);
        cursor_skip(&cursor, -cursor.offset & padding_mask);
    }
    return (struct build_id){0};
}

static void read_build_id(struct elf_file *file)
{
    array_each (section, &file->sections)
        if (section->type == SHT_NOTE && !file->build_id.size)
            file->build_id = elf_notes_build_id(section->stored, section->alignment);
    array_each (segment, &file->segments)
        if (segment->type == PT_NOTE && !file->build_id.size)
            file->build_id = elf_notes_build_id(
                bytes_slice(file->bytes, segment->offset, segment->file_size), segment->alignment);
}

static bool read_headers(struct elf_file *file, struct error *err)
{
    struct cursor cursor = cursor_over(file->bytes);
    struct bytes identity = cursor_bytes(&cursor, EI_NIDENT);
    struct header_table segments, sections;

    if (!identity.data || memcmp(identity.data, ELFMAG, SELFMAG) != 0)
        return fail(err, "it is not an ELF file");
    if (identity.data[EI_DATA] != ELFDATA2LSB)
        return fail(err, "it is not little-endian");
    file->word_size = identity.data[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->type = cursor_u16(&cursor);
    file->machine = cursor_u16(&cursor);
    cursor_skip(&cursor, sizeof(Elf64_Word));
    file->entry_point = cursor_number(&cursor, file->word_size);
    segments.offset = cursor_number(&cursor, file->word_size);
    sections.offset = cursor_number(&cursor, file->word_size);
    cursor_skip(&cursor, sizeof(Elf64_Word) + sizeof(Elf64_Half));
    segments.entry_size = cursor_u16(&cursor);
    segments.count = cursor_u16(&cursor);
    sections.entry_size = cursor_u16(&cursor);
    sections.count = cursor_u16(&cursor);

    uint32_t names_index = cursor_u16(&cursor);

    if (cursor.failed)
        return fail(err, "%s", cut_short);
    read_segments(file, &segments);
    read_sections(file, &sections, names_index);
    read_build_id(file);
    return true;
}

struct elf_file *elf_file_from_bytes(const char *path, struct bytes bytes, struct error *err)
{
    struct elf_file *file = NEW(struct elf_file);

    file->path = string_copy(path);
    file->bytes = bytes;
    if (read_headers(file, err))
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open(const char *path, struct error *err)
{
    struct bytes bytes;
    struct stat status;

    if (!map_regular_file(path, &bytes, &status, err))
        return NULL;

    struct elf_file *file = elf_file_from_bytes(path, bytes, err);

    if (file)
        file->status = status;
    else
        unmap_file(bytes);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    if (file->status.st_size)
        unmap_file(file->bytes);
    array_each (section, &file->sections)
        buffer_free(&section->unpacked);
    array_free(&file->sections);
    array_free(&file->segments);
    free(file->path);
    free(file);
}

static bool is_gnu_compressed(const struct elf_section *section)
{
    return starts_with(section->name, ".zdebug_");
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    array_each (section, &file->sections)
        if (section->stored.size &&
            (is_gnu_compressed(section) ? same_string(section->name + 2, name + 1)
                                        : same_string(section->name, name)))
            return section;
    return NULL;
}

struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    array_each (section, &file->sections)
        if (section->stored.size && section->type == type)
            return section;
    return NULL;
}

struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t index)
{
    return index < file->sections.count ? &file->sections.items[index] : NULL;
}

static bool unpack_section(const struct elf_file *file, struct elf_section *section)
{
    struct cursor cursor = cursor_over(section->stored);
    uint32_t method = UNPACK_ZLIB;
    uint64_t size;

    if (section->flags & SHF_COMPRESSED) {
        method = (uint32_t)cursor_number(&cursor, file->word_size);
        size = cursor_number(&cursor, file->word_size);
        cursor_skip(&cursor, file->word_size);
    } else {
        cursor_skip(&cursor, strlen("ZLIB"));
        size = __builtin_bswap64(cursor_u64(&cursor));
    }
    return unpack_exactly(method, cursor_bytes(&cursor, cursor_left(&cursor)), size,
                          &section->unpacked);
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || is_gnu_compressed(section);
}

struct bytes elf_file_content(struct elf_file *file, struct elf_section *section)
{
    if (!section || !section->stored.size)
        return (struct bytes){0};
    if (!elf_section_is_compressed(section))
        return section->stored;
    if (once_begin(&section->unpacking)) {
        if (!unpack_section(file, section))
            elf_file_note_damage(file, "a compressed section does not unpack");
        once_end(&section->unpacking);
    }
    return buffer_bytes(&section->unpacked);
}

struct bytes elf_file_content_of(struct elf_file *file, const char *name)
{
    return elf_file_content(file, elf_file_section(file, name));
}

void elf_file_drop_content(struct elf_file *file, const char *name)
{
    struct elf_section *section = elf_file_section(file, name);

    if (!section)
        return;
    buffer_free(&section->unpacked);
    section->unpacking.done = false;
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    array_each (segment, &file->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

const struct elf_section *elf_file_module_code(const struct elf_file *file)
{
    array_each (section, &file->sections)
        if ((section->flags & SHF_EXECINSTR) && section->size &&
            !starts_with(section->name, ".init"))
            return section;
    return NULL;
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    if (file->type == ET_REL) {
        const struct elf_section *code = elf_file_module_code(file);

        return code ? bytes_from(code->stored, address) : (struct bytes){0};
    }
    /* A debug file or a reduced one has segments that promise bytes which it does not hold. */
    array_each (section, &file->sections)
        if ((section->flags & SHF_ALLOC) && address - section->address < section->stored.size)
            return bytes_from(section->stored, address - section->address);
    if (file->sections.count)
        return (struct bytes){0};
    array_each (segment, &file->segments)
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size) {
            struct bytes held = bytes_from(file->bytes, segment->offset);

            held.size = MIN(held.size, segment->file_size);
            return bytes_from(held, address - segment->address);
        }
    return (struct bytes){0};
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    bool found = false;

    /* lld's segments share pages of the file, so only the exact range tells them apart. */
    array_each (segment, &file->segments) {
        if (segment->type != PT_LOAD || offset - segment->offset >= segment->file_size)
            continue;
        *address = offset - segment->offset + segment->address;
        found = true;
        if (segment->flags & PF_X)
            break;
    }
    return found;
}
