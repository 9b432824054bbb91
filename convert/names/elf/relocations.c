#include "convert/names/elf/relocations.h"

bool relocations_next(struct relocations *walk, struct relocation *relocation)
{
    size_t word = walk->file->word_size;

    while (!cursor_left(&walk->table)) {
        const struct elf_section *section = elf_file_section_at(walk->file, walk->next_section++);

        if (!section)
            return false;
        walk->has_addends = section->type == SHT_RELA;
        if ((walk->has_addends || section->type == SHT_REL) && (section->flags & SHF_ALLOC))
            walk->table = cursor_over(section->stored);
    }
    relocation->slot = cursor_number(&walk->table, word);

    uint64_t info = cursor_number(&walk->table, word);

    relocation->symbol = word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    relocation->type = word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    relocation->addend = walk->has_addends ? cursor_number(&walk->table, word) : 0;
    return true;
}
