/* rpt on a profile with valid checksums. The input's size picks the view. */
#include "report/command/run.h"
#include "tests/fuzz/input.h"

static char *const views[][3] = {
    {"--symbols", "--inlines", "--inclusive"},
    {"--symbols", "--format=json", "--time=1ms,1h"},
    {"--symbols", "--focus=a", "--ignore=z"},
    {"--lines", "--format=csv", "--idle"},
    {"--details", "--idle", "--top=9"},
    {"--processes", "--idle", "--comm=brief"},
    {"--threads", "--idle", "--cpu=0"},
    {"--cgroups", "--idle", "--event=page-faults"},
    {"--tree", "--idle", "--invert"},
    {"--callgraph", "--idle", "--inlines"},
    {"--info", "--idle", "--format=text"},
    {"--info", "--idle", "--format=json"},
    {"--html", "--idle", "--quiet"},
    {"--export=folded", "--idle", "--quiet"},
    {"--export=pprof", "--idle", "--quiet"},
    {"--export=speedscope", "--idle", "--quiet"},
    {"--export=firefox", "--idle", "--quiet"},
    {"--export=callgrind", "--idle", "--quiet"},
    {"--export=samples", "--idle", "--quiet"},
    {"--waits", "--format=json", "--time=1us,1h"},
    {"--wakers", "--quiet", "--wait-kind=lock,sleep,cpu"},
    {"--tree", "--event=wall", "--quiet"},
    {"--group-by=count,fd", "--weight=fd", "--field=fd>0"},
    {"--symbols", "--diff", NULL}, /* against itself */
    {"--symbols", "--idle", NULL}, /* merged with itself */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file file = fuzz_file_sealed(data, size);
    char *const *view = views[size % COUNT_OF(views)];
    /* Lists are cut up where they stand. */
    char *first = string_copy(view[0]), *last = string_copy(view[2] ?: file.path);
    char *argv[] = {"rpt", "--output=/dev/null", first, view[1], last, file.path, NULL};

    report_run(COUNT_OF(argv) - 1, argv);
    free(first);
    free(last);
    close(file.fd);
    return 0;
}
