#include "convert/names/elf/elf_symbols.h"

#include "convert/names/elf/unpack.h"
#include "format/support/text.h"

enum { VERSION_HIDDEN = 0x8000 };

static size_t entry_size(const struct elf_file *file)
{
    return file->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

uint64_t elf_dynamic_value(const struct elf_file *file, uint64_t tag)
{
    const struct elf_segment *dynamic = elf_file_segment(file, PT_DYNAMIC);
    struct cursor cursor =
        cursor_over(dynamic ? elf_file_bytes_at(file, dynamic->address) : (struct bytes){0});

    for (uint64_t found; (found = cursor_number(&cursor, file->word_size)) != DT_NULL;) {
        uint64_t value = cursor_number(&cursor, file->word_size);

        if (found == tag)
            return value;
    }
    return 0;
}

static struct bytes dynamic_table(const struct elf_file *file, uint64_t tag)
{
    uint64_t address = elf_dynamic_value(file, tag);

    return address ? elf_file_bytes_at(file, address) : (struct bytes){0};
}

/* Only the hash tables tell the number of symbols: GNU's, by where its last chain ends. */
static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
    struct cursor hash = cursor_over(dynamic_table(file, DT_HASH));

    if (cursor_u32(&hash))
        return cursor_u32(&hash);
    hash = cursor_over(dynamic_table(file, DT_GNU_HASH));

    uint32_t bucket_count = cursor_u32(&hash);
    uint64_t first = cursor_u32(&hash), last = first;
    uint64_t filter_words = cursor_u32(&hash);

    cursor_skip(&hash, sizeof(uint32_t) + filter_words * file->word_size);
    for (uint32_t i = 0; i < bucket_count && !hash.failed; i++) {
        uint32_t chain = cursor_u32(&hash);

        last = MAX(last, chain);
    }
    cursor_skip(&hash, (last - first) * sizeof(uint32_t));
    while (!(cursor_u32(&hash) & 1) && !hash.failed)
        last++;
    return hash.failed ? 0 : last + 1;
}

struct elf_symbols elf_symbols_of(struct elf_file *file, uint32_t type)
{
    struct elf_section *section = elf_file_section_of_type(file, type);
    struct elf_symbols symbols = {.file = file};

    if (section) {
        symbols.entries = elf_file_content(file, section);
        symbols.strings = elf_file_content(file, elf_file_section_at(file, section->link));
        if (type == SHT_DYNSYM)
            symbols.versions =
                elf_file_content(file, elf_file_section_of_type(file, SHT_GNU_versym));
    } else if (type == SHT_DYNSYM && !file->sections.count) {
        symbols.entries = bytes_slice(dynamic_table(file, DT_SYMTAB), 0,
                                      count_dynamic_symbols(file) * entry_size(file));
        symbols.strings =
            bytes_slice(dynamic_table(file, DT_STRTAB), 0, elf_dynamic_value(file, DT_STRSZ));
        symbols.versions = dynamic_table(file, DT_VERSYM);
    }
    symbols.count = symbols.entries.size / entry_size(file);
    return symbols;
}

Elf64_Sym elf_symbols_entry(const struct elf_symbols *symbols, uint64_t index)
{
    Elf64_Sym wide = {0};
    Elf32_Sym narrow;

    if (index >= symbols->count)
        return wide;
    if (symbols->file->word_size == 8) {
        memcpy(&wide, symbols->entries.data + index * sizeof wide, sizeof wide);
        return wide;
    }
    memcpy(&narrow, symbols->entries.data + index * sizeof narrow, sizeof narrow);
    return (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                       narrow.st_shndx, narrow.st_value, narrow.st_size};
}

uint64_t elf_symbols_address_of(const struct elf_symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->count; i++) {
        Elf64_Sym entry = elf_symbols_entry(symbols, i);

        if (same_string(bytes_string_at(symbols->strings, entry.st_name), name))
            return entry.st_value;
    }
    return 0;
}

/* The bytes from the symbol to the end of its section; 0 if it is not in code. */
static uint64_t code_left(const struct elf_file *file, const Elf64_Sym *entry)
{
    const struct elf_section *section = elf_file_section_at(file, entry->st_shndx);

    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return 0;
    if (section && entry->st_shndx != SHN_XINDEX) {
        uint64_t offset = entry->st_value - section->address;
        bool is_code = file->type == ET_REL ? section == elf_file_module_code(file)
                                            : section->flags & SHF_EXECINSTR;

        return is_code && offset < section->size ? section->size - offset : 0;
    }
    array_each (segment, &file->segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            entry->st_value - segment->address < segment->memory_size)
            return segment->address + segment->memory_size - entry->st_value;
    return 0;
}

/* Arm's $x and $d, the assembler's own labels, and the bounds that a linker gives a section. */
static bool is_marker(const char *name)
{
    return name[0] == '$' || starts_with(name, ".L") || starts_with(name, ".annobin") ||
           starts_with(name, "__start_") || starts_with(name, "__stop_");
}

static enum symbol_scope scope_of(const struct elf_symbols *symbols, size_t index, unsigned info,
                                  const char *name)
{
    if (ELF64_ST_BIND(info) == STB_LOCAL)
        return ELF64_ST_TYPE(info) == STT_GNU_IFUNC ? SYMBOL_LOCAL_INDIRECT : SYMBOL_LOCAL;

    struct cursor version = cursor_over(bytes_from(symbols->versions, index * sizeof(Elf64_Half)));
    const char *at = strchr(name, '@');

    if ((cursor_u16(&version) & VERSION_HIDDEN) || (at && at[1] != '@'))
        return SYMBOL_OLD_VERSION;
    return ELF64_ST_BIND(info) == STB_WEAK ? SYMBOL_WEAK : SYMBOL_GLOBAL;
}

static uint16_t add_file(struct symbol_table *table, const char *name)
{
    if (!*name || table->files.count == UINT16_MAX)
        return 0;
    array_push(&table->files, name);
    return (uint16_t)table->files.count;
}

void elf_symbols_add_functions(const struct elf_symbols *symbols, struct symbol_table *table)
{
    uint16_t file = 0;

    for (size_t i = 0; i < symbols->count; i++) {
        Elf64_Sym entry = elf_symbols_entry(symbols, i);
        unsigned type = ELF64_ST_TYPE(entry.st_info);

        if (type == STT_FILE && !symbols->file->has_holes)
            file = add_file(table, bytes_string_at(symbols->strings, entry.st_name));
        if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
            continue;
        if (symbols->file->machine == EM_ARM && type != STT_NOTYPE)
            entry.st_value &= ~UINT64_C(1); /* the mark of Thumb code */

        uint64_t limit = code_left(symbols->file, &entry);
        const char *name = bytes_string_at(symbols->strings, entry.st_name);

        /* A symbol without a size reaches to the next, which may be among those that are lost. */
        if (!limit || !*name || (type == STT_NOTYPE && is_marker(name)) ||
            (!entry.st_size && symbols->file->has_holes))
            continue;
        table->has_ada |= same_string(name, "adainit") || same_string(name, "__gnat_initialize");
        array_push(&table->symbols, (struct symbol){
                                        .start = entry.st_value,
                                        .size = entry.st_size ? MIN(entry.st_size, limit) : limit,
                                        .name = name,
                                        .scope = scope_of(symbols, i, entry.st_info, name),
                                        .is_label = !entry.st_size,
                                        .file = file,
                                    });
    }
}
