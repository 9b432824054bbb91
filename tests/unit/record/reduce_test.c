#include <fcntl.h>
#include <link.h>

#include "format/support/file.h"
#include "format/support/units.h"
#include "tests/unit/record/reduced_copy.h"
#include "tests/unit/test.h"

/* The test's own program is the sample, and this is a symbol of data in it. */
extern int reduce_test_datum;
int reduce_test_datum = 1;

static struct buffer read_own_program(void)
{
    struct buffer program = {0};

    ck_assert(read_file_at(AT_FDCWD, "/proc/self/exe", GIB, &program));
    return program;
}

static struct elf_file *read_elf(struct bytes bytes)
{
    struct elf_file *elf;

    ASSERT_OK(elf = elf_file_from_bytes("", bytes, &err));
    return elf;
}

static struct bytes content_of(const struct elf_file *elf, const char *name)
{
    const struct elf_section *section = elf_file_section_named(elf, name);

    return section ? section->stored : (struct bytes){0};
}

/* A line with the name and address of each function. */
static struct buffer list_functions(const struct elf_file *elf)
{
    struct bytes symbols = content_of(elf, ".symtab"), names = content_of(elf, ".strtab");
    struct buffer list = {0};

    for (size_t at = 0; at < symbols.size; at += sizeof(ElfW(Sym))) {
        ElfW(Sym) symbol;

        memcpy(&symbol, symbols.data + at, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            buffer_printf(&list, "%s %zx\n", names.data + symbol.st_name, (size_t)symbol.st_value);
    }
    return list;
}

TEST(reduced_file_keeps_functions_and_unwind_tables_and_drops_code_and_data)
{
    struct buffer program = read_own_program();
    struct bytes original_bytes = buffer_bytes(&program);
    struct reduced_copy copy;

    ASSERT_OK(reduced_copy_make(original_bytes, KEEP_TABLES, &copy, &err));

    struct elf_file *original = read_elf(original_bytes),
                    *reduced = read_elf((struct bytes){copy.data, copy.size});
    struct buffer before = list_functions(original), after = list_functions(reduced);

    ck_assert_ptr_nonnull(strstr(buffer_string(&after), "reduction_next "));
    ck_assert(bytes_equal(buffer_bytes(&before), buffer_bytes(&after)));
    ck_assert(bytes_equal(build_id_bytes(&original->build_id), build_id_bytes(&reduced->build_id)));
    ck_assert(bytes_equal(content_of(original, ".eh_frame"), content_of(reduced, ".eh_frame")));
    ck_assert(bytes_equal(content_of(original, ".plt"), content_of(reduced, ".plt")));
    ck_assert(!content_of(reduced, ".text").size && !content_of(reduced, ".rodata").size);
    ck_assert_ptr_null(
        memmem(copy.data, copy.size, "reduce_test_datum", strlen("reduce_test_datum")));
    ck_assert_uint_lt(copy.written_bytes, copy.size / 2);
    elf_file_close(original);
    elf_file_close(reduced);
    buffer_free(&before);
    buffer_free(&after);
    buffer_free(&program);
    free(copy.data);
}

TEST(names_survive_in_a_string_table_of_several_pieces)
{
    enum { TEXT = 1, SYMBOLS, STRINGS, NAMES, SECTIONS, FUNCTIONS = 40001, NAME_BYTES = 251 };
    static const char section_names[] = "\0.symtab\0.strtab";
    Elf64_Shdr sections[SECTIONS] = {
        [TEXT] = {0, SHT_NOBITS, SHF_EXECINSTR},
        [SYMBOLS] = {1, SHT_SYMTAB, .sh_size = FUNCTIONS * sizeof(Elf64_Sym), .sh_link = STRINGS},
        [STRINGS] = {9, SHT_STRTAB, .sh_size = FUNCTIONS * NAME_BYTES},
        [NAMES] = {0, SHT_STRTAB, .sh_size = sizeof section_names},
    };
    Elf64_Ehdr header = {ELFMAG "\2\1\1", .e_shoff = sizeof header, .e_shentsize = sizeof *sections,
                         .e_shnum = SECTIONS, .e_shstrndx = NAMES};
    struct buffer file = {0};
    struct reduced_copy copy;

    sections[SYMBOLS].sh_offset = sizeof header + sizeof sections;
    for (size_t i = STRINGS; i < SECTIONS; i++)
        sections[i].sh_offset = sections[i - 1].sh_offset + sections[i - 1].sh_size;
    buffer_put(&file, &header, sizeof header);
    buffer_put(&file, sections, sizeof sections);
    for (uint32_t i = FUNCTIONS; i--;)
        buffer_put(&file, &(Elf64_Sym){i * NAME_BYTES, .st_shndx = i % 3 ? TEXT : SHN_ABS},
                   sizeof(Elf64_Sym));
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        buffer_printf(&file, "%0*u", NAME_BYTES - 1, i);
        buffer_put_u8(&file, 0);
    }
    buffer_put(&file, section_names, sizeof section_names);
    ASSERT_OK(reduced_copy_make(buffer_bytes(&file), KEEP_TABLES, &copy, &err));
    for (size_t i = 0, at = sections[STRINGS].sh_offset; i < FUNCTIONS; i++, at += NAME_BYTES)
        if (i % 3 ? memcmp(copy.data + at, file.data + at, NAME_BYTES) != 0 : copy.data[at])
            ck_abort_msg("name %zu is wrong", i);
    buffer_free(&file);
    free(copy.data);
}

TEST(sections_that_overlap_are_refused)
{
    struct buffer program = read_own_program();
    struct bytes bytes = buffer_bytes(&program);
    struct reduced_copy copy;
    struct elf_file *elf = read_elf(bytes);
    size_t index = (size_t)(elf_file_section_named(elf, ".eh_frame") - elf->sections.items);

    ((ElfW(Shdr) *)(program.data + elf->sections_offset))[index].sh_offset = 0;
    ASSERT_FAILS(reduced_copy_make(bytes, KEEP_TABLES, &copy, &err), "overlap");
    elf_file_close(elf);
    buffer_free(&program);
    free(copy.data);
}

TEST(whole_copy_has_every_byte_once)
{
    struct buffer program = read_own_program();
    struct reduced_copy copy;

    ASSERT_OK(reduced_copy_make(buffer_bytes(&program), KEEP_ALL, &copy, &err));
    ck_assert_uint_eq(copy.written_bytes, program.size);
    ck_assert(bytes_equal(buffer_bytes(&program), (struct bytes){copy.data, copy.size}));
    buffer_free(&program);
    free(copy.data);
}

TEST(file_that_ends_within_its_header_is_refused)
{
    struct buffer program = read_own_program();

    for (size_t size = 0; size < sizeof(Elf64_Ehdr); size++)
        ck_assert(!elf_file_from_bytes("", (struct bytes){program.data, size}, &(struct error){0}));
    buffer_free(&program);
}
