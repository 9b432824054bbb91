/* Files that real runtimes wrote, from the folder of public data beside the project. */
#include <fcntl.h>

#include "convert/jit/source.h"
#include "convert/unwind/cfi/table.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "tests/unit/test.h"

static const struct {
    const char *name;
    size_t loads, with_lines, with_rules, bad;
} files[] = {
    {"jitlink.dump", 3, 3, 3, 0},
    {"julia.dump", 21, 13, 0, 0},
    {"php.dump", 39, 0, 0, 0},
    {"wasmtime.dump", 246, 0, 0, 0},
    {"nodejs-perf-map.map", 28, 0, 0, 0},
    {"nodejs-perf-map-regression.map", 2, 0, 0, 1},
};

static bool has_rule(const struct jit_code *code)
{
    struct cfi_table table = {.section = {code->eh_frame, code->eh_frame_address}, .word_bytes = 8};
    struct cfi_entry entry;

    cfi_table_index(&table, (struct image_section){0});

    bool found = cfi_table_find(&table, code->start, &entry) && entry.size == code->size;

    cfi_table_free(&table);
    return found;
}

TEST_EACH(file_of_a_real_runtime_is_read, COUNT_OF(files))
{
    struct buffer path = {0}, content = {0};
    struct jit_source source = {0};
    size_t with_lines = 0, with_rules = 0;

    buffer_printf(&path, "%s/../shared/data/jit/%s", getenv("RINGTAPE_SOURCE") ?: ".",
                  files[_i].name);

    bool present = read_file_at(AT_FDCWD, buffer_string(&path), MIB, &content);
    struct bytes whole = buffer_bytes(&content);
    extent_list extents = {&whole, 1};

    buffer_free(&path);
    if (!present)
        SKIP("the public JIT files are not in ../shared/data");
    if (ends_with(files[_i].name, ".map"))
        perf_map_read(&source, &extents);
    else
        ASSERT_OK(jitdump_read(&source, &extents, &err));
    array_each (placement, &source.placements) {
        const struct jit_code *code = &placement->code;

        with_lines += code->line_count && code->lines[code->line_count - 1].offset <= code->size;
        with_rules += has_rule(code);
    }
    ck_assert_uint_eq(source.placements.count, files[_i].loads);
    ck_assert_uint_eq(with_lines, files[_i].with_lines);
    ck_assert_uint_eq(with_rules, files[_i].with_rules);
    ck_assert_uint_eq(source.bad_count, files[_i].bad);
    jit_source_free(&source);
    buffer_free(&content);
}
