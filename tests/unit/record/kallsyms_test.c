#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/bundle/kernel/kallsyms.h"
#include "tests/unit/test.h"

static bool read_text(struct kallsyms *table, const char *text, struct error *err)
{
    int fd = memfd_create("kallsyms", 0);
    char path[32];

    ck_assert(write_all(fd, text, strlen(text)));
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    bool ok = kallsyms_read(table, path, err);

    close(fd);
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

TEST(hidden_addresses_are_no_table)
{
    struct kallsyms table = {0};

    ASSERT_FAILS(read_text(&table, "0000000000000000 T _stext\n", &err), "shows no addresses");
}
