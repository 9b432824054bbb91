#include "convert/names/dwarf/reader.h"

#include <dwarf.h>

#include "convert/names/elf/unpack.h"
#include "format/support/parallel.h"

static const char *const section_names[DEBUG_SECTION_END] = {
    [DEBUG_INFO] = ".debug_info",         [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR] = ".debug_str",           [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str", [DEBUG_LINE] = ".debug_line",
    [DEBUG_ADDR] = ".debug_addr",         [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists",
};

/* Older versions of libdw take on trust that a string ends. */
static void cut_unterminated_string(struct bytes *strings)
{
    while (strings->size && strings->data[strings->size - 1])
        strings->size--;
}

static struct dwarf_sections with_whole_strings(struct dwarf_sections sections)
{
    cut_unterminated_string(&sections.of[DEBUG_STR]);
    cut_unterminated_string(&sections.of[DEBUG_LINE_STR]);
    return sections;
}

struct unpacking {
    struct elf_file *file;
    atomic_size_t next;
};

static void unpack_sections(void *context)
{
    struct unpacking *unpacking = context;

    for (size_t i; (i = unpacking->next++) < DEBUG_SECTION_END;)
        elf_file_content_of(unpacking->file, section_names[i]);
}

void dwarf_sections_unpack(struct elf_file *file, size_t jobs)
{
    const struct elf_section *info = elf_file_section_named(file, section_names[DEBUG_INFO]);

    /* .debug_info is larger than the others together, so a third thread would gain nothing. */
    if (info && elf_section_is_compressed(info) && jobs > 1)
        parallel_run(2, unpack_sections, &(struct unpacking){file});
}

struct dwarf_sections dwarf_sections_of(struct elf_file *file, const char *suffix)
{
    struct dwarf_sections sections;

    for (size_t i = 0; i < DEBUG_SECTION_END; i++) {
        char *name = string_printf("%s%s", section_names[i], suffix);

        sections.of[i] = elf_file_content_of(file, name);
        free(name);
    }
    return with_whole_strings(sections);
}

bool dwarf_sections_unpacked(struct elf_file *file, struct bytes *unpacked)
{
    bool any = false;

    for (size_t i = 0; i < DEBUG_SECTION_END; i++) {
        struct elf_section *section = elf_file_section_named(file, section_names[i]);

        if (section && elf_section_is_compressed(section)) {
            unpacked[i] = elf_file_content(file, section);
            any = true;
        }
    }
    return any;
}

struct dwarf_sections dwarf_sections_with(const struct elf_file *file, const struct bytes *unpacked)
{
    struct dwarf_sections sections = {0};

    for (size_t i = 0; i < DEBUG_SECTION_END; i++) {
        const struct elf_section *section = elf_file_section_named(file, section_names[i]);

        if (section)
            sections.of[i] = elf_section_is_compressed(section) ? unpacked[i] : section->stored;
    }
    return with_whole_strings(sections);
}

void dwarf_sections_drop(struct elf_file *file)
{
    for (size_t i = 0; i < DEBUG_SECTION_END; i++)
        elf_file_drop_content(file, section_names[i]);
}

/* An ELF file whose sections have the right names, and no content yet. */
static void write_headers(struct buffer *out)
{
    enum { NAMES_INDEX = DEBUG_SECTION_END + 1, SECTION_COUNT };
    struct {
        Elf64_Ehdr file;
        Elf64_Shdr sections[SECTION_COUNT];
    } headers = {
        .file = {
            .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
            .e_type = ET_DYN,
            .e_version = EV_CURRENT,
            .e_ehsize = sizeof(Elf64_Ehdr),
            .e_shoff = sizeof(Elf64_Ehdr),
            .e_shentsize = sizeof(Elf64_Shdr),
            .e_shnum = SECTION_COUNT,
            .e_shstrndx = NAMES_INDEX,
        }};
    struct buffer names = {0};

    buffer_put_u8(&names, 0);
    for (size_t i = 0; i < DEBUG_SECTION_END; i++) {
        headers.sections[i + 1] = (Elf64_Shdr){(Elf64_Word)names.size, SHT_PROGBITS};
        buffer_put(&names, section_names[i], strlen(section_names[i]) + 1);
    }
    headers.sections[NAMES_INDEX] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = sizeof headers, .sh_size = names.size};
    buffer_put(out, &headers, sizeof headers);
    buffer_put(out, names.data, names.size);
    buffer_free(&names);
}

void dwarf_reader_prepare(void)
{
    elf_version(EV_CURRENT);
}

bool dwarf_reader_open(struct dwarf_reader *reader, const struct dwarf_sections *sections)
{
    *reader = (struct dwarf_reader){.sections = *sections};
    write_headers(&reader->headers);
    reader->elf = allocated(elf_memory((char *)reader->headers.data, reader->headers.size));
    for (size_t i = 0; i < DEBUG_SECTION_END; i++) {
        Elf_Data *data = allocated(elf_getdata(elf_getscn(reader->elf, i + 1), NULL));

        data->d_buf = (void *)sections->of[i].data;
        data->d_size = sections->of[i].size;
    }
    reader->dwarf = dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL);
    return reader->dwarf;
}

void dwarf_reader_close(struct dwarf_reader *reader)
{
    dwarf_end(reader->dwarf);
    elf_end(reader->elf);
    buffer_free(&reader->headers);
    *reader = (struct dwarf_reader){0};
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;

    if (!dwarf_attr(die, attribute, &found))
        return false;
    if (found.form != DW_FORM_ref_sup4 && found.form != DW_FORM_ref_sup8)
        return dwarf_formref_die(&found, target);

    /* libdw would look for these in the wrong file. As plain numbers it reads them rightly. */
    Dwarf *shared = dwarf_getalt(dwarf_cu_getdwarf(found.cu));
    Dwarf_Word offset;

    found.form = found.form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    return shared && dwarf_formudata(&found, &offset) == 0 && dwarf_offdie(shared, offset, target);
}

bool die_to_declaration(Dwarf_Die *die)
{
    Dwarf_Die next;

    if (!die_follow(die, DW_AT_abstract_origin, &next) &&
        !die_follow(die, DW_AT_specification, &next))
        return false;
    *die = next;
    return true;
}

Dwarf_Attribute *die_attribute(const Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found)
{
    Dwarf_Die holder = *die;

    for (unsigned hops = 0; !dwarf_attr(&holder, attribute, found); hops++)
        if (hops == DIE_MAX_HOPS || !die_to_declaration(&holder))
            return NULL;
    return found;
}

const char *die_string(const Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    const char *text = dwarf_formstring(die_attribute(die, attribute, &found));

    return text && *text ? text : NULL;
}

uint64_t die_number(const Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word value;

    return dwarf_formudata(die_attribute(die, attribute, &found), &value) == 0 ? value : 0;
}

bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return dwarf_child(parent, child) == 0;
}

bool die_next_sibling(Dwarf_Die *die)
{
    const char *before = die->addr;

    return dwarf_siblingof(die, die) == 0 && (const char *)die->addr > before;
}
