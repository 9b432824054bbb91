/* The small parts of the two passes, each against a plain model. */
#include "convert/assemble/sorter.h"
#include "convert/timeline/program_name.h"
#include "convert/timeline/range_tree.h"
#include "format/support/hash.h"
#include "tests/unit/test.h"

TEST_EACH(every_past_range_tree_stays_as_it_was, 10)
{
    enum { VERSIONS = 200, ADDRESSES = 100 };
    static uint32_t model[VERSIONS][ADDRESSES];
    struct range_forest forest = {0};
    uint32_t roots[VERSIONS] = {0};
    uint64_t seed = (uint64_t)_i;

    for (uint32_t version = 1; version < VERSIONS; version++) {
        size_t parent = random_below(&seed, version);

        roots[version] = roots[parent];
        memcpy(model[version], model[parent], sizeof model[parent]);
        for (uint32_t change = 0; change < 3; change++) {
            uint64_t start = random_below(&seed, ADDRESSES);
            uint64_t end = start + 1 + random_below(&seed, MIN(ADDRESSES - start, 12));

            roots[version] =
                range_tree_set(&forest, roots[version], version, start, end, version * 3 + change);
            for (; start < end; start++)
                model[version][start] = version * 3 + change;
        }
    }
    for (size_t version = 0; version < VERSIONS; version++) {
        uint32_t found[ADDRESSES];

        for (uint64_t address = 0; address < ADDRESSES; address++) {
            const struct range_node *node =
                range_tree_find(&forest, roots[version], address, address + 1);

            found[address] = node ? node->value : 0;
        }
        ck_assert_mem_eq(found, model[version], sizeof found);
    }
    range_forest_free(&forest);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST_EACH(the_sorter_gives_everything_back_in_order_however_much_it_spills, 4)
{
    static const size_t counts[] = {0, 10, 1000, 10001};
    struct sorter *sorter = sorter_new(sizeof(uint64_t), compare_numbers, 8000);
    u64_array expected = {0};
    uint64_t seed = 5, number;
    bool done;

    for (size_t i = 0; i < counts[_i]; i++) {
        array_push(&expected, random_below(&seed, 5000));
        ASSERT_OK(sorter_add(sorter, array_last(&expected), &err));
    }
    array_sort(&expected, compare_numbers);
    array_each (next, &expected)
        ASSERT_OK(sorter_next(sorter, &number, &done, &err) && !done && number == *next);
    ASSERT_OK(sorter_next(sorter, &number, &done, &err) && done);
    array_free(&expected);
    sorter_free(sorter);
}

static const struct {
    const char *comm, *executable, *arguments[2], *name;
    bool from_exec;
} names[] = {
    {"a-rather-long-p", "/bin/a-rather-long-program", {0}, "a-rather-long-program", true},
    {"a-rather-long-p", "/bin/a-rather-long-program (deleted)", {0}, "a-rather-long-program"},
    {"python3", "/usr/bin/python3.11", {0}, "python3", true},
    {"a-rather-long-s",
     "/bin/bash",
     {"/bin/bash", "./a-rather-long-script"},
     "a-rather-long-script"},
    {"redis-server", "/bin/redis-check-rdb", {"/bin/redis-server 127.0.0.1:6379"}, "redis-server"},
    {"renamed", "/bin/server", {"./server"}, "server"},
    {"kworker/0:1", "", {0}, "kworker/0:1"},
};

TEST_EACH(a_program_has_its_full_name, COUNT_OF(names))
{
    string_array arguments = {(char **)names[_i].arguments,
                              (size_t) !!names[_i].arguments[0] + !!names[_i].arguments[1]};
    struct bytes name = program_name(&(struct name_clues){names[_i].comm, names[_i].from_exec,
                                                          names[_i].executable, &arguments});

    ck_assert_msg(bytes_equal(name, string_bytes(names[_i].name)), "%.*s", (int)name.size,
                  name.data);
}
