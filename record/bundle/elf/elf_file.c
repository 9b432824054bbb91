#include "record/bundle/elf/elf_file.h"

#include <errno.h>

#include "format/support/cursor.h"
#include "format/support/text.h"

enum { MAX_SEGMENTS = 1024, MAX_SECTIONS = 4096, MAX_NOTES = 16, MAX_NOTE_BYTES = 16 << 10 };

struct note_area {
    uint64_t offset, size, alignment;
};

static bool is_within(const struct elf_file *elf, uint64_t offset, uint64_t size)
{
    return offset <= elf->source.size && size <= elf->source.size - offset;
}

bool elf_file_bytes(const struct elf_file *elf, uint64_t offset, size_t size, struct bytes *bytes,
                    struct error *err)
{
    if (size > ELF_PIECE_BYTES || !is_within(elf, offset, size))
        return fail(err, "it is a damaged ELF file");
    return elf->source.read(&elf->source, offset, size, bytes, err);
}

static bool cursor_at(const struct elf_file *elf, uint64_t offset, size_t size,
                      struct cursor *cursor, struct error *err)
{
    struct bytes bytes;

    if (!elf_file_bytes(elf, offset, size, &bytes, err))
        return false;
    *cursor = cursor_over(bytes);
    return true;
}

static bool read_header(struct elf_file *elf, size_t *section_count, struct error *err)
{
    struct cursor header;

    if (!cursor_at(elf, 0, MIN(elf->source.size, sizeof(Elf64_Ehdr)), &header, err))
        return false;

    struct bytes ident = cursor_bytes(&header, EI_NIDENT);

    if (!ident.data || memcmp(ident.data, ELFMAG, SELFMAG) != 0 ||
        ident.data[EI_DATA] != ELFDATA2LSB) {
        error_set(err, 0, false, "it is not an ELF file");
        err->code = ENOEXEC;
        return false;
    }

    bool wide = ident.data[EI_CLASS] == ELFCLASS64;

    elf->word_bytes = wide ? 8 : 4;
    cursor_skip(&header, sizeof(Elf64_Half)); /* e_type */
    elf->machine = cursor_u16(&header);
    cursor_skip(&header, sizeof(Elf64_Word) + elf->word_bytes); /* e_version, e_entry */
    elf->segments_offset = cursor_number(&header, elf->word_bytes);
    elf->sections_offset = cursor_number(&header, elf->word_bytes);
    cursor_skip(&header, sizeof(Elf64_Word) + sizeof(Elf64_Half)); /* e_flags, e_ehsize */

    size_t segment_bytes = cursor_u16(&header), segment_count = cursor_u16(&header);

    elf->segments_bytes = segment_bytes * segment_count;
    elf->section_header_bytes = cursor_u16(&header);
    *section_count = cursor_u16(&header);
    elf->names_section = cursor_u16(&header);
    elf->header_bytes = header.offset;
    if (elf->section_header_bytes != (wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)))
        *section_count = 0;
    if (header.failed || segment_count > MAX_SEGMENTS ||
        (segment_count && segment_bytes != (wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr))))
        return fail(err, "it is a damaged ELF file");
    return true;
}

static void parse_section(struct cursor *table, size_t word_bytes, struct elf_section *section,
                          uint32_t *name_offset)
{
    *name_offset = cursor_u32(table);
    section->type = cursor_u32(table);
    section->flags = cursor_number(table, word_bytes);
    section->address = cursor_number(table, word_bytes);
    section->offset = cursor_number(table, word_bytes);
    section->size = cursor_number(table, word_bytes);
    section->link = cursor_u32(table);
    section->info = cursor_u32(table);
    cursor_skip(table, 2 * word_bytes); /* sh_addralign, sh_entsize */
}

static bool read_names(struct elf_file *elf, const u32_array *name_offsets, struct error *err)
{
    const struct elf_section *table = &elf->sections.items[elf->names_section];
    struct bytes bytes;

    if (!elf_file_bytes(elf, table->offset, MIN(table->size, ELF_PIECE_BYTES), &bytes, err))
        return false;
    buffer_put(&elf->names, bytes.data, bytes.size);

    const char *names = buffer_string(&elf->names);

    for (size_t i = 0; i < name_offsets->count; i++)
        elf->sections.items[i].name = names + MIN(name_offsets->items[i], elf->names.size);
    return true;
}

/* A program runs without its section table, so a bad one only counts as none. */
static bool read_sections(struct elf_file *elf, size_t count, struct error *err)
{
    size_t table_bytes = count * elf->section_header_bytes;
    u32_array name_offsets = {0};
    struct cursor table;
    bool sound = true;

    if (count > MAX_SECTIONS || elf->names_section >= count ||
        !is_within(elf, elf->sections_offset, table_bytes))
        return true;
    if (!cursor_at(elf, elf->sections_offset, table_bytes, &table, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = array_add(&elf->sections);

        parse_section(&table, elf->word_bytes, section, array_add(&name_offsets));
        sound &= (section->type == SHT_NOBITS && i != elf->names_section) ||
                 is_within(elf, section->offset, section->size);
    }
    if (!sound)
        array_free(&elf->sections);

    bool ok = !sound || read_names(elf, &name_offsets, err);

    array_free(&name_offsets);
    return ok;
}

static void align_cursor(struct cursor *cursor, uint64_t alignment)
{
    cursor_skip(cursor, MIN(-cursor->offset % alignment, cursor_left(cursor)));
}

static bool search_notes(struct elf_file *elf, struct note_area area, struct error *err)
{
    static const struct bytes gnu = {(const uint8_t *)ELF_NOTE_GNU, sizeof ELF_NOTE_GNU};
    uint64_t alignment = area.alignment == 8 ? 8 : 4;
    struct cursor notes;

    if (elf->build_id.size || !is_within(elf, area.offset, area.size))
        return true;
    if (!cursor_at(elf, area.offset, MIN(area.size, MAX_NOTE_BYTES), &notes, err))
        return false;
    while (cursor_left(&notes) && !elf->build_id.size) {
        uint32_t name_bytes = cursor_u32(&notes), content_bytes = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct bytes name = cursor_bytes(&notes, name_bytes);

        align_cursor(&notes, alignment);

        struct bytes content = cursor_bytes(&notes, content_bytes);

        align_cursor(&notes, alignment);
        if (!notes.failed && content.size && type == NT_GNU_BUILD_ID && bytes_equal(name, gnu))
            elf->build_id = build_id_from(content);
    }
    return true;
}

/* The kernel goes by segments. Debug files and Go's linker may have the note only in a section. */
static bool read_build_id(struct elf_file *elf, struct error *err)
{
    const struct elf_section *section = elf_file_section(elf, ".note.gnu.build-id");
    struct note_area areas[MAX_NOTES + 1];
    size_t count = 0, word = elf->word_bytes;
    struct cursor table = {0};

    if (elf->segments_bytes &&
        !cursor_at(elf, elf->segments_offset, elf->segments_bytes, &table, err))
        return false;
    while (cursor_left(&table) && count < MAX_NOTES) {
        struct note_area area;
        /* In the wide form, p_flags shares a word with p_type. */
        uint32_t type = (uint32_t)cursor_number(&table, word);

        area.offset = cursor_number(&table, word);
        cursor_skip(&table, 2 * word); /* p_vaddr, p_paddr */
        area.size = cursor_number(&table, word);
        cursor_skip(&table, 8); /* p_memsz and, in the narrow form, p_flags */
        area.alignment = cursor_number(&table, word);
        if (type == PT_NOTE)
            areas[count++] = area;
    }
    if (section)
        areas[count++] = (struct note_area){section->offset, section->size};
    for (size_t i = 0; i < count; i++)
        if (!search_notes(elf, areas[i], err))
            return false;
    return true;
}

bool elf_file_read(struct elf_file *elf, const struct elf_source *source, struct error *err)
{
    size_t section_count;

    *elf = (struct elf_file){.source = *source};
    return read_header(elf, &section_count, err) && read_sections(elf, section_count, err) &&
           read_build_id(elf, err);
}

void elf_file_free(struct elf_file *elf)
{
    array_free(&elf->sections);
    buffer_free(&elf->names);
}

const struct elf_section *elf_file_section(const struct elf_file *elf, const char *name)
{
    array_each (section, &elf->sections)
        if (section->type != SHT_NOBITS && section->size && same_string(section->name, name))
            return section;
    return NULL;
}

static bool read_memory(const struct elf_source *source, uint64_t offset, size_t size,
                        struct bytes *bytes, UNUSED struct error *err)
{
    *bytes = (struct bytes){((const struct bytes *)source->file)->data + offset, size};
    return true;
}

struct elf_source elf_source_in_memory(const struct bytes *memory)
{
    return (struct elf_source){.size = memory->size, .read = read_memory, .file = memory};
}
