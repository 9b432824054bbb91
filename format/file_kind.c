/* Tells files apart by their content. */
#include "format/chunk.h"

static const struct {
    const char *name;
    size_t offset;
    const char *magic;
} kinds[] = {
    [FILE_EMPTY] = {"empty"},
    [FILE_TAPE] = {"a tape", 8, "RINGTAPE"},
    [FILE_PROFILE] = {"a profile", 8, "RINGPROF"},
    [FILE_PERF_DATA] = {"a perf recording", 0, "PERFILE2"},
    [FILE_ZSTD] = {"a zstd file", 0, "\x28\xb5\x2f\xfd"},
    [FILE_GZIP] = {"a gzip file", 0, "\x1f\x8b"},
    [FILE_ELF] = {"an ELF binary", 0, "\177ELF"},
    [FILE_TEXT] = {"a text file"},
    [FILE_OTHER] = {"of an unknown kind"},
};

enum file_kind file_kind_of(struct bytes start)
{
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const char *magic = kinds[kind].magic;

        if (magic && start.size >= kinds[kind].offset + strlen(magic) &&
            memcmp(start.data + kinds[kind].offset, magic, strlen(magic)) == 0)
            return (enum file_kind)kind;
    }
    for (size_t i = 0; i < start.size; i++)
        if (start.data[i] < '\t')
            return FILE_OTHER;
    return start.size ? FILE_TEXT : FILE_EMPTY;
}

const char *file_kind_name(enum file_kind kind)
{
    return kinds[kind].name;
}
