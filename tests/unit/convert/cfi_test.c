/* The rows of real libraries, beside those that libdw computes. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "convert/unwind/cfi/row.h"
#include "format/support/text.h"
#include "tests/unit/test.h"

static struct image_section section_named(Elf *elf, const char *name)
{
    size_t names;
    GElf_Shdr header;

    ck_assert_int_eq(elf_getshdrstrndx(elf, &names), 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            same_string(elf_strptr(elf, names, header.sh_name), name))
            return (struct image_section){{elf_rawdata(section, NULL)->d_buf, header.sh_size},
                                          header.sh_addr};
    ck_abort_msg("there is no %s", name);
}

static void assert_same_row(const struct cfi_row *row, Dwarf_Frame *frame)
{
    Dwarf_Op *operations, storage[3];
    size_t count;
    bool is_signal;

    ck_assert_int_eq(dwarf_frame_info(frame, NULL, NULL, &is_signal), row->return_column);
    ck_assert_int_eq(is_signal, row->is_signal_frame);
    ck_assert_int_eq(dwarf_frame_cfa(frame, &operations, &count), 0);
    ck_assert_int_eq(row->cfa.kind == CFI_REGISTER, operations[0].atom == DW_OP_bregx);
    if (row->cfa.kind == CFI_REGISTER) {
        ck_assert_uint_eq(row->cfa.number, operations[0].number);
        ck_assert_int_eq(row->cfa.offset, (int64_t)operations[0].number2);
    }
    for (int number = 0; number <= row->return_column; number++) {
        const struct cfi_rule *rule = &row->registers[number];
        bool saved = dwarf_frame_register(frame, number, storage, &operations, &count) == 0 &&
                     count == 2 && operations[1].atom == DW_OP_plus_uconst;

        if (saved
                ? rule->kind != CFI_SAVED_AT_OFFSET || rule->offset != (int64_t)operations[1].number
                : rule->kind == CFI_SAVED_AT_OFFSET && rule->offset)
            ck_abort_msg("register %d differs", number);
    }
}

static const char *const libraries[] = {
    "/lib/x86_64-linux-gnu/libc.so.6",
    "/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
    "/usr/aarch64-linux-gnu/lib/libc.so.6",
};

/* Each with the linker's search table, and without. */
TEST_EACH(rows_equal_those_of_libdw, 2 * COUNT_OF(libraries))
{
    int fd = open(libraries[_i / 2], O_RDONLY | O_CLOEXEC);
    uint64_t seed = (uint64_t)_i, compared = 0;

    if (fd < 0)
        SKIP("the library is not installed");
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
    struct image_section text = section_named(elf, ".text");
    struct cfi_table table = {.section = section_named(elf, ".eh_frame"), .word_bytes = 8};

    cfi_table_index(&table,
                    _i % 2 ? (struct image_section){0} : section_named(elf, ".eh_frame_hdr"));
    ck_assert_int_eq(table.index.count > 0, _i % 2);
    for (int i = 0; i < 3000; i++) {
        uint64_t address = text.address + random_below(&seed, text.bytes.size);
        Dwarf_Frame *frame = NULL;
        struct cfi_entry entry;
        struct cfi_span span;
        struct cfi_row row;
        bool found = cfi_table_find(&table, address, &entry) &&
                     cfi_row_at(&table, &entry, address, &row, &span);

        ck_assert_int_eq(found, dwarf_cfi_addrframe(reference, address, &frame) == 0);
        if (found)
            assert_same_row(&row, frame);
        compared += found;
        free(frame);
    }
    ck_assert_uint_gt(compared, 2000);
    cfi_table_free(&table);
    dwarf_cfi_end(reference);
    elf_end(elf);
    close(fd);
}
