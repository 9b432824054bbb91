#include <sys/prctl.h>
#include <unistd.h>

#include "format/proc_maps.h"
#include "record/host/host.h"
#include "record/target/process_table.h"
#include "tests/unit/test.h"

static const struct {
    const char *line, *path;
} maps_lines[] = {
    {"5000-7000 r-xp 00002000 fe:01 42     /opt/my app (deleted)\n", "/opt/my app (deleted)"},
    {"5000-7000 r-xp 00002000 fe:01 42     /two\\012lines\n", "/two\nlines"},
    {"5000-7000 rwxp 00002000 fe:01 42 \n", "//anon"},
    {"5000-7000 rwxp 00002000 fe:01 42     [anon:code]\n", "//anon"},
    {"5000-7000 r-xp 00002000 fe:01 42     [vdso]\n", "[vdso]"},
    {"5000-7000 rw-p 00002000 fe:01 42     /usr/bin/xz\n", NULL},
    {"5000-7000 r-xp\n", NULL},
    {"", NULL},
};

TEST_EACH(a_mapping_is_spelt_as_in_the_kernels_records, COUNT_OF(maps_lines))
{
    char *line = string_copy(maps_lines[_i].line);
    struct tape_process process = {0};

    maps_add_code(line, &process);
    ck_assert_uint_eq(process.mappings.count, maps_lines[_i].path != NULL);
    if (maps_lines[_i].path) {
        struct tape_mapping mapping = process.mappings.items[0];

        ck_assert_str_eq(mapping.path, maps_lines[_i].path);
        ck_assert(mapping.start == 0x5000 && mapping.size == 0x2000);
        ck_assert(mapping.file_offset == 0x2000 && mapping.inode == 42);
        ck_assert(mapping.major == 0xfe && mapping.minor == 1);
    }
    wire_free(&tape_process_schema, &process);
    free(line);
}
END_TEST

#define FIRST_PAGE "1000-2000 r--p 00000000 fe:01 42 /app\n"
#define ANONYMOUS_CODE "3000-4000 r-xp 00000000 00:00 0\n4000-5000 r-xp 00000000 00:00 0\n"

static const struct {
    const char *text, *path;
    uint64_t distance;
} copies[] = {
    {FIRST_PAGE ANONYMOUS_CODE "5000-6000 rw-p 00003000 fe:01 42 /app\n", "/app", 0x2000},
    {ANONYMOUS_CODE "5000-6000 r-xp 00002000 fe:01 42 /app\n", "/app", 0},
    {FIRST_PAGE ANONYMOUS_CODE "5000-6000 r--p 00000000 fe:01 43 /other\n", "//anon"},
    {FIRST_PAGE ANONYMOUS_CODE "5000-6000 r--p 00000000 fe:01 42 /app\n", "//anon"},
    {FIRST_PAGE ANONYMOUS_CODE, "//anon"},
};

TEST_EACH(anonymous_code_is_a_files_only_amid_its_other_mappings, COUNT_OF(copies))
{
    char *text = string_copy(copies[_i].text);
    struct tape_process process = {0};

    maps_add_code(text, &process);

    const struct tape_mapping *code = process.mappings.items;

    ck_assert(code->start == 0x3000 && code->size == 0x2000);
    ck_assert_str_eq(code->path, copies[_i].path);
    ck_assert_int_eq(code->is_copy, code->inode != 0);
    ck_assert_uint_eq(code->file_offset, copies[_i].distance);
    wire_free(&tape_process_schema, &process);
    free(text);
}
END_TEST

TEST(a_name_that_looks_like_fields_misleads_nothing)
{
    static const char name[] = "a) Z 1 2\n(b";
    struct tape_process process = {0};
    struct process_stat stat;

    prctl(PR_SET_NAME, name);
    ck_assert(proc_read_process((uint32_t)getpid(), PROCESS_WHOLE, &process, &stat));
    ck_assert_str_eq(process.name, name);
    ck_assert_str_eq(process.threads.items[0].name, name);
    ck_assert_uint_eq(process.parent_pid, getppid());
    ck_assert(!stat.main_thread_exited && process.mappings.count && process.arguments.count);
    ck_assert(process.started_ns <= process.before_ns && process.before_ns < process.after_ns);
    wire_free(&tape_process_schema, &process);
}
END_TEST

static bool is_pid_5(const void *context UNUSED, const struct process_stat *process)
{
    return process->pid == 5;
}

TEST(a_family_is_found_whatever_the_order_of_its_pids)
{
    static const struct process_stat all[] = {{1, 0, 0},  {2, 3, 30}, {3, 5, 20}, {4, 1, 20},
                                              {5, 1, 10}, {6, 5, 9},  {7, 99, 50}};
    process_stat_array table = {0};

    for (size_t i = 0; i < COUNT_OF(all); i++)
        array_push(&table, all[i]);
    process_table_keep_families(&table, is_pid_5, NULL);
    ck_assert_uint_eq(table.count, 3);
    ck_assert(table.items[0].pid == 2 && table.items[1].pid == 3 && table.items[2].pid == 5);
    array_free(&table);
}
END_TEST

TEST(a_list_of_cpus_with_holes_gives_exactly_those)
{
    static const char *const wrong[] = {"", "1,", "3-2", "0-", "a", "0-99999999", "-1"};
    u32_array cpus = {0};

    ck_assert(cpu_list_parse("0,2-3", &cpus));
    ck_assert_uint_eq(cpus.count, 3);
    ck_assert(cpus.items[0] == 0 && cpus.items[1] == 2 && cpus.items[2] == 3);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!cpu_list_parse(wrong[i], &cpus), "'%s' passed", wrong[i]);
    array_free(&cpus);
}
END_TEST
