#include <stdio.h>

#include "record/bundler/kallsyms.h"
#include "tests/unit/test.h"

static bool read_text(struct kallsyms *table, const char *text, struct error *err)
{
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    bool ok = kallsyms_read(table, file, err);

    fclose(file);
    return ok;
}

TEST(functions_get_sizes_that_reach_no_other_code)
{
    static const char text[] = "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff81000000 T startup\n"
                               "ffffffff81000040 t __pfx_second\n"
                               "ffffffff81000050 t second\n"
                               "ffffffff81000100 D data\n"
                               "ffffffffc0002ff0 t late\t[disk]\n"
                               "ffffffffc0002000 t early\t[disk]\n"
                               "ffffffffc0009100 t bpf_prog_1\t[bpf]\n"
                               "ffffffffc0001000 t $x\t[net]\n"
                               "ffffffffc0001000 T send\t[net]\n"
                               "\nffff";
    struct kallsyms table = {0};
    struct buffer rows = {0};

    ASSERT_OK(read_text(&table, text, &err));
    array_each (row, &table.rows)
        buffer_printf(&rows, "%s[%s]%x ", kallsyms_name(&table, row), kallsyms_module(&table, row),
                      row->size);
    ck_assert_str_eq(buffer_string(&rows), "_stext[]40 startup[]40 second[]b0 send[net]1000 "
                                           "early[disk]ff0 late[disk]10 bpf_prog_1[bpf]f00 ");
    ck_assert_uint_eq(kallsyms_first_after(&table, 0xffffffff8100003f), 0);
    ck_assert_uint_eq(kallsyms_first_after(&table, 0xffffffff81000040), 2);
    buffer_free(&rows);
    kallsyms_free(&table);
}

TEST(every_name_of_a_large_table_is_kept)
{
    enum { ROWS = 5000 };
    struct kallsyms table = {0};
    struct buffer text = {0};

    for (unsigned i = 1; i <= ROWS; i++)
        buffer_printf(&text, "%x t %0*u\n", i * 16, (int)(i % 50), i);
    ASSERT_OK(read_text(&table, buffer_string(&text), &err));
    ck_assert_uint_eq(table.rows.count, ROWS);
    array_each (row, &table.rows)
        if (strtoul(kallsyms_name(&table, row), NULL, 10) != row->address / 16)
            ck_abort_msg("%s is misplaced", kallsyms_name(&table, row));
    buffer_free(&text);
    kallsyms_free(&table);
}

TEST(hidden_addresses_are_no_table)
{
    struct kallsyms table = {0};

    ASSERT_FAILS(read_text(&table, "0000000000000000 T _stext\n", &err), "shows no addresses");
}
