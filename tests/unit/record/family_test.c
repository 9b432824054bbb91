#include "record/snapshot/family.h"
#include "tests/unit/test.h"

enum { PIDS = 4 };

struct reading {
    uint32_t parent_pid; /* 0 if it is gone */
    uint64_t own_ns, children_ns, start_ticks;
};

/* Three readings of pids 1 to 3, and what is charged after the last. */
static const struct history {
    const char *name;
    struct reading readings[3][PIDS];
    uint64_t charged_ns;
} histories[] = {
    {"a child is waited for",
     {{{0}, {9, 10}, {1, 50}}, {{0}, {9, 20, 80}}, {{0}, {9, 20, 80}}},
     100},
    {"its parent is read just before the wait",
     {{{0}, {9, 10}, {1, 50}}, {{0}, {9, 20}}, {{0}, {9, 20, 80}}},
     100},
    {"a child and a grandchild end between readings",
     {{{0}, {9, 10}, {1, 50}, {2, 30}}, {{0}, {9, 10, 90}}, {{0}, {9, 10, 90}}},
     100},
    {"children come and go unseen", {{{0}, {9, 10}}, {{0}, {9, 10, 40}}, {{0}, {9, 10, 90}}}, 100},
    {"a child is not waited for", {{{0}, {9, 10}, {1, 90}}, {{0}, {9, 10}}, {{0}, {9, 10}}}, 100},
    {"the root exits, and a stranger waits for it",
     {{{0}, {9, 60}, {1, 10}}, {{0}, {0}, {9, 20}}, {{0}, {0}, {9, 40}}},
     100},
    {"a stranger takes a child's pid",
     {{{0}, {9, 10}, {1, 50}},
      {{0}, {9, 20, 80}, {9, 500, 0, 7}},
      {{0}, {9, 20, 80}, {9, 900, 0, 7}}},
     100},
};

static bool read_stat(const void *context, uint32_t pid, struct process_stat *stat)
{
    const struct reading *reading = (const struct reading *)context + pid;

    *stat = (struct process_stat){pid, reading->parent_pid, reading->start_ticks,
                                  .own = {reading->own_ns, 2 * reading->own_ns},
                                  .children = {reading->children_ns, 2 * reading->children_ns}};
    return reading->parent_pid != 0;
}

TEST_EACH(cpu_time_counts_each_process_once, COUNT_OF(histories))
{
    const struct history *history = &histories[_i];
    struct family family = {0};
    struct process_stat stat;

    for (uint32_t pid = 1; pid < PIDS; pid++)
        if (read_stat(history->readings[0], pid, &stat))
            family_add(&family, &stat, 1);
    for (size_t i = 0; i < COUNT_OF(history->readings); i++)
        family_update(&family, read_stat, history->readings[i]);
    ck_assert_msg(family.charged.user_ns == history->charged_ns &&
                      family.charged.system_ns == 2 * history->charged_ns,
                  "%s: %u", history->name, (unsigned)family.charged.user_ns);
    family_free(&family);
}
END_TEST
