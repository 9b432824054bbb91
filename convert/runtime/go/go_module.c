#include "convert/runtime/go/go_module.h"

#include "convert/names/elf/elf_symbols.h"
#include "convert/names/elf/relocations.h"
#include "format/support/text.h"

/* The first bytes of every version's table, but for the lowest. */
static bool starts_table(struct bytes bytes, size_t word_size)
{
    struct cursor cursor = cursor_over(bytes);
    uint32_t magic = cursor_u32(&cursor);
    uint16_t padding = cursor_u16(&cursor);
    unsigned instruction_size = cursor_u8(&cursor);

    return magic >> 4 == 0xfffffff && !padding &&
           (instruction_size == 1 || instruction_size == 4) && cursor_u8(&cursor) == word_size;
}

/* In position-independent code before Go 1.26, a C linker merges the table into .data.rel.ro. */
static uint64_t find_table(struct go_module *module, struct elf_file *file)
{
    struct elf_section *section = elf_file_section_named(file, ".gopclntab")
                                      ?: elf_file_section_named(file, ".data.rel.ro.gopclntab");
    size_t offset = 0;

    if (!section && elf_file_section_named(file, ".go.buildinfo")) {
        section = elf_file_section_named(file, ".data.rel.ro");
        while (section && !starts_table(bytes_from(section->stored, offset), file->word_size)) {
            offset += file->word_size;
            section = offset < section->stored.size ? section : NULL;
        }
    }
    if (!section)
        return 0;
    module->holder = file;
    module->table = bytes_from(section->stored, offset);
    return section->address + offset;
}

/* Linkers may leave a pointer 0 in the file, and give its value only in a relocation. */
static void apply_relocations(struct go_module *module, struct elf_file *file, uint64_t address)
{
    struct relocations walk = {file};

    for (struct relocation relocation; relocations_next(&walk, &relocation);) {
        uint64_t word = (relocation.slot - address) / file->word_size;

        if (word < GO_MODULE_WORDS && !relocation.symbol && relocation.addend)
            module->words[word] = relocation.addend;
    }
}

/* moduledata starts with the table's address, and then that of the table's first part. */
static bool read_words(struct go_module *module, struct elf_file *file, uint64_t address,
                       uint64_t table_address)
{
    struct cursor cursor = cursor_over(elf_file_bytes_at(file, address));

    for (size_t i = 0; i < GO_MODULE_WORDS; i++)
        module->words[i] = cursor_number(&cursor, file->word_size);
    apply_relocations(module, file, address);
    if (module->words[0] == table_address && module->words[1] - table_address < module->table.size)
        return true;
    memset(module->words, 0, sizeof module->words);
    return false;
}

static void find_words(struct go_module *module, struct elf_file *file, uint64_t table_address)
{
    struct elf_section *section =
        elf_file_section_named(file, ".go.module") ?: elf_file_section_named(file, ".noptrdata");
    struct relocations walk = {file};

    if (!section)
        return;

    const uint8_t *found =
        memmem(section->stored.data, section->stored.size, &table_address, file->word_size);

    if (found &&
        read_words(module, file, section->address + (uint64_t)(found - section->stored.data),
                   table_address))
        return;
    for (struct relocation relocation; relocations_next(&walk, &relocation);)
        if (relocation.addend == table_address &&
            relocation.slot - section->address < section->stored.size) {
            read_words(module, file, relocation.slot, table_address);
            return;
        }
}

bool go_module_find(struct go_module *module, struct image_files *files)
{
    uint64_t table_address = 0;

    *module = (struct go_module){files};
    for (enum file_role role = 0; role < FILE_ROLE_END && !module->holder; role++)
        if (image_files_get(files, role))
            table_address = find_table(module, image_files_get(files, role));
    if (!module->holder)
        return false;

    struct elf_symbols symbols = elf_symbols_of(module->holder, SHT_SYMTAB);

    find_words(module, module->holder, table_address);
    if (!module->words[0])
        module->text_symbol = elf_symbols_address_of(&symbols, "runtime.text");
    array_each (section, &module->holder->sections)
        if (same_string(section->name, ".text"))
            module->text_section = section->address;
    module->entry_point = module->holder->entry_point;
    return true;
}
