#include "record/bundle/inbox/inbox.h"
#include "tests/unit/test.h"

static bool put(struct inbox *inbox, uint32_t pid, const char *path, uint64_t inode)
{
    struct tape_mapping mapping = {.start = 4096, .path = (char *)path, .inode = inode};

    return inbox_put_process(inbox,
                             &(struct tape_process){pid, .parent_pid = pid - 1, .after_ns = pid,
                                                    .mappings = {&mapping, 1}});
}

TEST(one_file_in_many_processes_is_one_notice_of_the_latest_with_its_ancestors)
{
    struct inbox *inbox = inbox_new();

    ck_assert(put(inbox, 10, "/lib/libc.so.6", 1));
    for (uint32_t pid = 11; pid <= 20000; pid++)
        if (put(inbox, pid, "/lib/libc.so.6", 1))
            ck_abort_msg("the bundler was woken again");

    struct notice *notice = inbox_take(inbox);

    ck_assert_uint_eq(notice->mapped.family[0], 20000);
    ck_assert_uint_eq(notice->mapped.family[3], 19997);
    ck_assert(inbox_is_empty(inbox));
    ck_assert_uint_eq(inbox_missed_count(inbox), 0);
    notice_free(notice);
    inbox_free(inbox);
}

TEST(full_inbox_counts_what_it_turns_away)
{
    enum { OFFERED = 20000 };
    struct inbox *inbox = inbox_new();
    uint64_t taken = 0;

    for (uint64_t inode = 1; inode <= OFFERED; inode++)
        put(inbox, 10, "/file", inode);
    for (struct notice *notice; (notice = inbox_take(inbox)); taken++)
        notice_free(notice);
    ck_assert_uint_lt(taken, OFFERED);
    ck_assert_uint_eq(taken + inbox_missed_count(inbox), OFFERED);
    inbox_free(inbox);
}

static const struct {
    const char *path;
    unsigned kinds;
} paths[] = {
    {"/usr/bin/true (deleted)", 1 << NOTICE_FILE},
    {"//anon", 1 << NOTICE_GENERATED_CODE},
    {"/dev/zero (deleted)", 1 << NOTICE_GENERATED_CODE},
    {"/memfd:code (deleted)", 1 << NOTICE_GENERATED_CODE | 1 << NOTICE_FILE},
    {"/jdk/lib/server/libjvm.so", 1 << NOTICE_RUNTIME | 1 << NOTICE_FILE},
    {"/work/jit-12.dump", 1 << NOTICE_JITDUMP},
    {"[vdso]", 1 << NOTICE_VDSO},
    {"[vsyscall]", 0},
};

TEST_EACH(mapping_is_known_by_its_path, COUNT_OF(paths))
{
    struct inbox *inbox = inbox_new();
    unsigned kinds = 0;

    put(inbox, 10, paths[_i].path, 1);
    for (struct notice *notice; (notice = inbox_take(inbox)); notice_free(notice))
        kinds |= 1U << notice->kind;
    ck_assert_uint_eq(kinds, paths[_i].kinds);
    inbox_free(inbox);
}

TEST(notice_is_not_about_a_later_process_with_its_pid)
{
    struct notice notice = {.mapped = {.time_ns = 105 * NS_PER_MS, .family = {20, 10}}};

    ck_assert(
        notice_is_about(&notice, &(struct process_stat){20, 1, .started_ns = 90 * NS_PER_MS}));
    ck_assert(
        notice_is_about(&notice, &(struct process_stat){20, 10, .started_ns = 100 * NS_PER_MS}));
    ck_assert(
        !notice_is_about(&notice, &(struct process_stat){20, 11, .started_ns = 100 * NS_PER_MS}));
    ck_assert(
        !notice_is_about(&notice, &(struct process_stat){20, 10, .started_ns = 110 * NS_PER_MS}));
}
