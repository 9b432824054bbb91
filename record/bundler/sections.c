#include "record/bundler/sections.h"

#include <fnmatch.h>

static const char *const copied_sections[] = {
    ".eh_frame",     ".eh_frame_hdr", ".debug_frame", ".zdebug_frame", ".gnu_debug*", "*.gopclntab",
    ".go.buildinfo", ".go.module",    ".gnu.version", ".plt",          ".plt.*",      ".iplt",
};

/* The relocations that tell which function a PLT stub calls. */
static const struct {
    uint16_t machine;
    uint32_t types[3];
} call_slots[] = {
    {EM_X86_64, {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE}},
    {EM_386, {R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE}},
    {EM_AARCH64, {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE}},
};

static enum treatment treatment_of(const struct elf_section *section)
{
    switch (section->type) {
    case SHT_NULL:
    case SHT_NOBITS:
        return DROP;
    case SHT_NOTE:
        return section->flags & SHF_ALLOC ? COPY : DROP;
    case SHT_DYNAMIC:
    case SHT_DYNSYM:
        return COPY;
    case SHT_REL:
    case SHT_RELA:
        return section->flags & SHF_ALLOC ? KEEP_CALL_SLOTS : DROP;
    default:
        for (size_t i = 0; i < COUNT_OF(copied_sections); i++)
            if (fnmatch(copied_sections[i], section->name, 0) == 0)
                return COPY;
        return DROP;
    }
}

static void treat(struct section_choice *choice, const struct elf_section *section,
                  enum treatment treatment)
{
    if (section && section->stored.size)
        choice->treatments[section - choice->elf->sections.items] = treatment;
}

static const struct elf_section *keep_named(struct section_choice *choice, const char *name)
{
    const struct elf_section *section = elf_file_section_named(choice->elf, name);

    treat(choice, section, COPY);
    return section;
}

static void keep_go_tables(struct section_choice *choice)
{
    const struct elf_file *elf = choice->elf;

    choice->go_module = elf_file_section_named(elf, ".go.module");
    /* An external linker merges them into other sections. */
    if (elf_file_section_named(elf, ".go.buildinfo") &&
        !elf_file_section_named(elf, ".gopclntab") &&
        !elf_file_section_named(elf, ".data.rel.ro.gopclntab")) {
        keep_named(choice, ".data.rel.ro");
        choice->go_module = choice->go_module ?: keep_named(choice, ".noptrdata");
    }
}

struct section_choice sections_choose(const struct elf_file *elf)
{
    struct section_choice choice = {elf, memory_zeroed(elf->sections.count, sizeof(enum treatment)),
                                    elf_file_section_of_type(elf, SHT_SYMTAB)};

    array_each (section, &elf->sections)
        treat(&choice, section, treatment_of(section));
    if (choice.symbols) {
        treat(&choice, elf_file_section_at(elf, choice.symbols->link), KEEP_THEIR_NAMES);
        treat(&choice, choice.symbols, KEEP_CODE_SYMBOLS);
    }
    array_each (section, &elf->sections)
        if (section->type == SHT_DYNSYM || section->type == SHT_DYNAMIC)
            treat(&choice, elf_file_section_at(elf, section->link), COPY);
    treat(&choice, elf_file_section_at(elf, elf->names_section), COPY);
    keep_go_tables(&choice);
    /* Relocations of this class have their addends in their slots. */
    if (elf->word_size == 4)
        keep_named(&choice, ".got.plt");
    return choice;
}

size_t section_row_bytes(const struct elf_file *elf, const struct elf_section *table)
{
    if (table->type == SHT_SYMTAB || table->type == SHT_DYNSYM)
        return elf->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    return elf->word_size * (table->type == SHT_RELA ? 3 : 2);
}

/*
 * Data among code counts too, since it ends a label that has no size. The name of a source file
 * tells its static functions from those of another.
 */
static bool is_code_symbol(const struct elf_file *elf, struct cursor symbol)
{
    cursor_seek(&symbol,
                elf->word_size == 8 ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info));

    unsigned type = ELF64_ST_TYPE(cursor_u16(&symbol) & 0xff);
    const struct elf_section *section = elf_file_section_at(elf, cursor_u16(&symbol));

    return type == STT_FILE || (section && (section->flags & SHF_EXECINSTR));
}

static bool is_wanted_relocation(const struct section_choice *choice, struct cursor relocation)
{
    const struct elf_file *elf = choice->elf;
    uint64_t slot = cursor_number(&relocation, elf->word_size);

    if (choice->go_module && slot - choice->go_module->address < choice->go_module->size)
        return true;

    uint32_t type = elf->word_size == 8 ? cursor_u32(&relocation) : cursor_u8(&relocation);

    for (size_t i = 0; i < COUNT_OF(call_slots); i++)
        if (call_slots[i].machine == elf->machine)
            return type == call_slots[i].types[0] || type == call_slots[i].types[1] ||
                   type == call_slots[i].types[2];
    return true;
}

bool section_keeps_row(const struct section_choice *choice, const struct elf_section *table,
                       size_t index)
{
    size_t row_bytes = section_row_bytes(choice->elf, table);
    struct cursor row = cursor_over(bytes_slice(table->stored, index * row_bytes, row_bytes));

    if (table->type == SHT_SYMTAB)
        return !index || is_code_symbol(choice->elf, row);
    return is_wanted_relocation(choice, row);
}
