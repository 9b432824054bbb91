/*
 * Runs the registered tests, each in its own process, and prints TAP. The current folder is a
 * scratch one. CK_RUN_CASE=NAME picks a test.
 */
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "format/support/text.h"
#include "tests/unit/test.h"

static ARRAY(struct registered {
    const char *file;
    const TTest *test;
    int runs;
}) registry;

void test_register(const char *file, const TTest *test, int runs)
{
    array_push(&registry, (struct registered){file, test, runs});
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int flag UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path);
}

/* One line for a test, however many runs it has. Returns whether it failed. */
static bool report(size_t number, const struct registered *entry, TestResult **results, int count)
{
    const char *name = entry->test->name;

    for (int i = 0, run = 0; i < count; i++) {
        if (!same_string(tr_tcname(results[i]), name))
            continue;
        if (tr_rtype(results[i]) == CK_PASS) {
            run++;
            continue;
        }

        const char *message = tr_msg(results[i]);

        if (starts_with(message, "SKIP ")) {
            printf("ok %zu %s # %s\n", number, name, message);
            return false;
        }
        printf("not ok %zu %s\n# %s:%d: run %d: %s\n", number, name, entry->file,
               tr_lno(results[i]), run, message);
        return true;
    }
    printf("ok %zu %s\n", number, name);
    return false;
}

int main(void)
{
    char scratch[] = "/tmp/ringtape-unit-XXXXXX";
    const char *only = getenv("CK_RUN_CASE");
    Suite *suite = suite_create("ringtape");
    size_t number = 0;
    bool failed = false;

    if (!mkdtemp(scratch) || chdir(scratch) != 0)
        return EXIT_FAILURE;
    array_each (entry, &registry) {
        TCase *test_case = tcase_create(entry->test->name);

        tcase_set_timeout(test_case, 1200);
        tcase_add_loop_test(test_case, entry->test, 0, entry->runs);
        suite_add_tcase(suite, test_case);
    }

    SRunner *runner = srunner_create(suite);

    srunner_run_all(runner, CK_SILENT);

    TestResult **results = srunner_results(runner);

    array_each (entry, &registry)
        if (!only || same_string(only, entry->test->name))
            failed |= report(++number, entry, results, srunner_ntests_run(runner));
    printf("1..%zu\n", number);
    free(results);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
