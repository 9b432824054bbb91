/*
 * Linkers differ in the size and order of their stubs, so nothing is assumed of either: each stub
 * is decoded to find the slot that it jumps through, and the slot's relocation gives the name.
 */
#include "convert/names/elf/plt.h"

#include "convert/names/elf/elf_symbols.h"
#include "convert/names/elf/relocations.h"
#include "convert/names/elf/unpack.h"
#include "format/support/hash.h"
#include "format/support/text.h"

struct stub {
    uint64_t start, limit, slot;
};

struct plt {
    struct elf_file *file;
    const struct symbol_table *functions;
    const struct plt_machine *machine;
    uint64_t start, end; /* around all sections of stubs */

    struct once read;
    uint64_t got; /* what %ebx holds in 32-bit x86 code */
    ARRAY(struct stub) stubs;
    struct symbol_table named;
    struct interner names;
};

static bool skip_if(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);

    if (cursor_left(code) < size || memcmp(code->data + code->offset, opcode, size) != 0)
        return false;
    cursor_skip(code, size);
    return true;
}

static uint64_t decode_x86(const struct plt *plt, struct cursor *code, uint64_t section_address)
{
    if (!skip_if(code, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        skip_if(code, "\xf3\x0f\x1e\xfb");
    if (skip_if(code, "\x41\xbb") || skip_if(code, "\xb9")) /* mold: mov $index, %r11d or %ecx */
        cursor_u32(code);
    skip_if(code, "\xf2");         /* bnd */
    if (skip_if(code, "\xff\xa3")) /* jmp *offset(%ebx) */
        return (uint32_t)(plt->got + cursor_u32(code));
    if (!skip_if(code, "\xff\x25")) /* jmp *offset(%rip), or *address */
        return 0;

    uint32_t operand = cursor_u32(code);

    return plt->file->machine == EM_386
               ? operand
               : section_address + code->offset + (uint64_t)(int32_t)operand;
}

static uint64_t decode_arm64(UNUSED const struct plt *plt, struct cursor *code,
                             uint64_t section_address)
{
    skip_if(code, "\x5f\x24\x03\xd5"); /* bti c */

    uint64_t page = (section_address + code->offset) & ~UINT64_C(0xfff);
    uint32_t adrp = cursor_u32(code);
    uint32_t load = cursor_u32(code);

    /* adrp x16, page; ldr x17, [x16, #offset] */
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;

    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;

    return page + (((pages ^ sign) - sign) << 12) + (load >> 10 & 0xfff) * sizeof(uint64_t);
}

static const struct plt_machine {
    uint32_t machine;
    uint32_t indirect_relocation;
    size_t stub_alignment;
    /* The slot of the stub at the cursor, or 0 if no stub starts there. */
    uint64_t (*decode)(const struct plt *plt, struct cursor *code, uint64_t section_address);
} machines[] = {
    {EM_X86_64, R_X86_64_IRELATIVE, 8, decode_x86},
    {EM_386, R_386_IRELATIVE, 8, decode_x86},
    {EM_AARCH64, R_AARCH64_IRELATIVE, 4, decode_arm64},
};

static void find_stubs(struct plt *plt, const struct elf_section *section)
{
    for (struct cursor code = cursor_over(section->stored); cursor_left(&code);) {
        size_t start = code.offset;
        uint64_t slot = plt->machine->decode(plt, &code, section->address);

        if (slot && !code.failed)
            array_push(&plt->stubs,
                       (struct stub){section->address + start, section->size - start, slot});
        else
            cursor_seek(&code, start + 1);
        cursor_skip(&code, -code.offset & (plt->machine->stub_alignment - 1));
    }
}

/* mold counts from .got, and other linkers from .got.plt. Its PLT starts in a way of its own. */
static uint64_t find_x86_got(struct elf_file *file)
{
    struct cursor code = cursor_over(elf_file_content_of(file, ".plt"));

    if (skip_if(&code, "\xf3\x0f\x1e\xfb\x51\x8d\x8b")) /* endbr32; push %ecx; lea offset(%ebx) */
        return elf_dynamic_value(file, DT_PLTGOT) + sizeof(uint32_t) - cursor_u32(&code);
    return elf_dynamic_value(file, DT_PLTGOT);
}

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const struct stub *)a)->slot, ((const struct stub *)b)->slot);
}

static const char *indirect_function(const struct plt *plt, const struct relocation *relocation)
{
    struct cursor slot = cursor_over(elf_file_bytes_at(plt->file, relocation->slot));
    uint64_t resolver = relocation->addend ?: cursor_number(&slot, plt->file->word_size);
    struct symbol symbol = symbol_table_at(plt->functions, resolver);

    return symbol.name && symbol.start == resolver ? symbol.name : "";
}

static void name_stubs(struct plt *plt)
{
    struct elf_symbols imports = elf_symbols_of(plt->file, SHT_DYNSYM);
    const struct stub *found = plt->stubs.items;
    struct relocations walk = {plt->file};

    for (struct relocation relocation; relocations_next(&walk, &relocation);) {
        bool is_indirect = relocation.type == plt->machine->indirect_relocation;

        if (!relocation.symbol && !is_indirect)
            continue;

        size_t i = first_index_where(k, plt->stubs.count, found[k].slot >= relocation.slot);

        if (i == plt->stubs.count || found[i].slot != relocation.slot)
            continue;

        uint32_t name_offset = elf_symbols_entry(&imports, relocation.symbol).st_name;
        const char *target = is_indirect ? indirect_function(plt, &relocation)
                                         : bytes_string_at(imports.strings, name_offset);
        char *name = string_printf("%.*s@plt", (int)strcspn(target, "@"), target);

        if (*target)
            array_push(&plt->named.symbols,
                       (struct symbol){.start = found[i].start,
                                       .size = found[i].limit,
                                       .name = interner_string(&plt->names, name)});
        free(name);
    }
}

static bool holds_stubs(const struct elf_section *section)
{
    return starts_with(section->name, ".plt") || same_string(section->name, ".iplt");
}

static void read_stubs(struct plt *plt)
{
    plt->got = find_x86_got(plt->file);
    array_each (section, &plt->file->sections)
        if (holds_stubs(section))
            find_stubs(plt, section);
    for (size_t i = 1; i < plt->stubs.count; i++) {
        struct stub *before = &plt->stubs.items[i - 1];

        before->limit = MIN(before->limit, plt->stubs.items[i].start - before->start);
    }
    array_sort(&plt->stubs, compare_slots);
    name_stubs(plt);
    symbol_table_finish(&plt->named);
    array_free(&plt->stubs);
}

struct plt *plt_new(struct elf_file *file, const struct symbol_table *functions)
{
    struct plt *plt = NEW(struct plt);

    *plt = (struct plt){file, functions, .start = UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].machine == file->machine)
            plt->machine = &machines[i];
    array_each (section, &file->sections) {
        if (!plt->machine || !holds_stubs(section))
            continue;
        plt->start = MIN(plt->start, section->address);
        plt->end = MAX(plt->end, section->address + section->size);
    }
    return plt;
}

void plt_free(struct plt *plt)
{
    if (!plt)
        return;
    symbol_table_free(&plt->named);
    interner_free(&plt->names);
    free(plt);
}

struct symbol plt_stub_at(struct plt *plt, uint64_t address)
{
    if (address < plt->start || address >= plt->end)
        return (struct symbol){0};
    if (once_begin(&plt->read)) {
        read_stubs(plt);
        once_end(&plt->read);
    }
    return symbol_table_at(&plt->named, address);
}
