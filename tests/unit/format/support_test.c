#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/cursor.h"
#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/options.h"
#include "format/support/sort.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "tests/unit/test.h"

TEST_EACH(an_id_map_agrees_with_an_array_through_sets_and_removals, 5)
{
    enum { KEYS = 300 };
    uint32_t model[KEYS] = {0}, found[KEYS];
    struct id_map map = {0};
    uint64_t seed = (uint64_t)_i;

    for (uint32_t step = 1; step < 5000; step++) {
        uint32_t key = (uint32_t)random_below(&seed, KEYS);

        model[key] = random_below(&seed, 2) ? step : 0;
        if (model[key])
            id_map_set(&map, key / 3, key % 3, step);
        else
            id_map_remove(&map, key / 3, key % 3);
    }
    for (uint32_t key = 0; key < KEYS; key++)
        found[key] = id_map_get(&map, key / 3, key % 3);
    ck_assert_mem_eq(found, model, sizeof model);
    id_map_free(&map);
}

TEST_EACH(sorting_by_a_number_keeps_every_item_and_the_order_of_equals, 20)
{
    enum { MAX_ITEMS = 500 };
    struct keyed {
        uint64_t place, key;
    };
    ARRAY(struct keyed) items = {0};
    uint64_t seed = (uint64_t)_i, keys[MAX_ITEMS], mask = 0;
    size_t count = _i < 3 ? (size_t)_i : random_below(&seed, MAX_ITEMS);

    /* Few bits, so that keys repeat, and some bytes need no pass. */
    for (int i = 0; i < 7; i++)
        mask |= UINT64_C(1) << random_below(&seed, 64);
    array_extend(&items, count);
    for (size_t i = 0; i < count; i++) {
        items.items[i].place = i;
        items.items[i].key = keys[i] = random_u64(&seed) & mask;
    }
    array_sort_by(&items, key);
    ck_assert_uint_eq(items.count, count);
    array_each (item, &items) {
        ck_assert_uint_eq(item->key, keys[item->place]);
        ck_assert(item == items.items ||
                  (COMPARE(item[-1].key, item->key) ?: COMPARE(item[-1].place, item->place)) < 0);
    }
    array_free(&items);
}

TEST(a_cursor_stays_failed_and_keeps_the_offset)
{
    struct cursor cursor = cursor_over(string_bytes("\x7f\x80\x01\x01\x02"));

    ck_assert_int_eq(cursor_signed_varint(&cursor), -1);
    ck_assert_uint_eq(cursor_varint(&cursor), 128);
    ck_assert_uint_eq(cursor_u32(&cursor), 0);
    ck_assert_uint_eq(cursor_u8(&cursor), 0);
    ck_assert(cursor.failed);
    ck_assert_uint_eq(cursor.offset, 3);
    cursor = cursor_over(string_bytes("no terminator"));
    ck_assert_str_eq(cursor_string(&cursor), "");
    ck_assert(cursor.failed);
}

static const char *const printable[][2] = {
    {"plain \xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "plain \xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
    {"a\nb\tc\033[0m\x7f", "a\\nb\\tc\\x1b[0m\\x7f"},
    {"half \xe2\x82", "half \\xe2\\x82"},
    {"\xc0\xaf \xed\xa0\x80", "\\xc0\\xaf \\xed\\xa0\\x80"},
    {"\xc2\x9b \xe2\x80\xa8", "\\u009b \\u2028"},
};

TEST_EACH(printable_text_is_valid_utf8_on_one_line, COUNT_OF(printable))
{
    struct buffer out = {0};

    text_put_printable(&out, printable[_i][0]);
    ck_assert_str_eq(buffer_string(&out), printable[_i][1]);
    buffer_free(&out);
}

TEST(a_shell_word_is_quoted_when_it_must_be)
{
    struct buffer out = {0};

    text_put_shell_word(&out, "a/b.zst");
    text_put_shell_word(&out, "it's $(x)");
    ck_assert_str_eq(buffer_string(&out), "a/b.zst'it'\\''s $(x)'");
    buffer_free(&out);
}

TEST(times_and_sizes_take_their_units_in_either_case)
{
    uint64_t value;

    ASSERT_OK(parse_duration("1.5s", &value, &err) && value == 1500 * NS_PER_MS);
    ASSERT_OK(parse_duration("200MS", &value, &err) && value == 200 * NS_PER_MS);
    ASSERT_OK(parse_duration("2M", &value, &err) && value == 120 * NS_PER_S);
    ASSERT_OK(parse_duration("3", &value, &err) && value == 3 * NS_PER_S);
    ASSERT_OK(parse_size("64k", &value, &err) && value == 64 * KIB);
    ASSERT_OK(parse_size("1.5G", &value, &err) && value == 1536 * MIB);
    ASSERT_FAILS(parse_duration("-1s", &value, &err), "not a time");
    ASSERT_FAILS(parse_duration("1.2.3s", &value, &err), "not a time");
    ASSERT_FAILS(parse_duration("99999999999h", &value, &err), "not a time");
    ASSERT_FAILS(parse_size("M", &value, &err), "not a size");
    ASSERT_FAILS(parse_number("18446744073709551616", &value, &err), "too large");
    ck_assert_str_eq(format_count(1234567).text, "1,234,567");
    ck_assert_str_eq(format_size(1536).text, "1.5 KiB");
}

struct example_settings {
    bool quiet;
    uint64_t jobs;
};

static bool parse_example(char **words, struct example_settings *settings, struct error *err)
{
    static const struct option_row rows[] = {
        {"quiet", 'q', NULL, option_flag, offsetof(struct example_settings, quiet), "say less"},
        {"jobs", 'j', "N", option_number, offsetof(struct example_settings, jobs), "use N threads"},
    };
    const struct command_line line = {"tool", "", "", rows, COUNT_OF(rows)};
    string_array operands = {0};
    bool ok = options_parse(&line, 3, words, settings, &operands, err);

    array_free(&operands);
    return ok;
}

TEST(wrong_options_are_named_with_the_way_out)
{
    struct example_settings got = {0};

    ASSERT_OK(parse_example((char *[]){"tool", "file", "-qj4", NULL}, &got, &err));
    ck_assert(got.quiet && got.jobs == 4);
    ASSERT_FAILS(parse_example((char *[]){"tool", "--jbos", "4", NULL}, &got, &err),
                 "did you mean --jobs?");
    ASSERT_FAILS(parse_example((char *[]){"tool", "-q", "--jobs", NULL}, &got, &err),
                 "--jobs needs a value: N");
    ASSERT_FAILS(parse_example((char *[]){"tool", "-j", "0", NULL}, &got, &err),
                 "--jobs: the value must be above 0");
    ASSERT_FAILS(parse_example((char *[]){"tool", "--quiet=1", "x", NULL}, &got, &err),
                 "--quiet takes no value");
}

static void write_output(const char *path, const char *text, bool commit)
{
    struct output_file output;

    ASSERT_OK(output_file_open(&output, path, &err));
    ASSERT_OK(output_file_write(&output, string_bytes(text), &err));
    ASSERT_OK(!commit || output_file_commit(&output, true, &err));
    output_file_close(&output);
}

static void assert_content(const char *path, const char *text)
{
    struct buffer content = {0};

    ck_assert(read_file_at(AT_FDCWD, path, 100, &content));
    ck_assert_str_eq(buffer_string(&content), text);
    buffer_free(&content);
}

TEST(an_output_appears_whole_and_private_or_not_at_all)
{
    struct stat status;

    write_output("result", "abandoned", false);
    ck_assert_int_ne(access("result", F_OK), 0);
    write_output("result", "first", true);
    write_output("result", "abandoned", false);
    assert_content("result", "first");
    ck_assert_int_eq(symlink("result", "link"), 0);
    write_output("link", "second", true);
    assert_content("result", "second");
    assert_content("result.old", "first");
    ck_assert_int_eq(stat("result", &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0600);
}
