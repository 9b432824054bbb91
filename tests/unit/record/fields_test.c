/* Which fields of a tracepoint or a uprobe are recorded, and that no other byte is. */
#include "record/events/fields.h"
#include "tests/unit/test.h"

static const char format[] =
    "name: made_up\nID: 7\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
    "\tfield:int __syscall_nr;\toffset:8;\tsize:4;\tsigned:1;\n"
    "\tfield:int fd;\toffset:16;\tsize:8;\tsigned:0;\n"
    "\tfield:const char * buf;\toffset:24;\tsize:8;\tsigned:0;\n"
    "\tfield:size_t count;\toffset:32;\tsize:8;\tsigned:0;\n"
    "\tfield:char comm[TASK_COMM_LEN];\toffset:40;\tsize:16;\tsigned:0;\n"
    "\tfield:__data_loc char[] path;\toffset:56;\tsize:4;\tsigned:0;\n"
    "\tfield:__rel_loc char[] note;\toffset:60;\tsize:4;\tsigned:0;\n"
    "\tfield:__u8 saddr[4];\toffset:64;\tsize:4;\tsigned:0;\n"
    "print fmt: \"field:int trap; offset:0; size:4;\"\n";

/* Each test runs in a process of its own, and keeps these until it ends. */
static struct event_spec spec;
static struct event event = {"a:b"};
static struct buffer names;

static bool choose(const char *text, struct error *err)
{
    if (!event_spec_parse(text, false, &spec, err))
        return false;
    return text[0] == 'u' ? fields_of_uprobe(&spec, &event, err)
                          : fields_of_tracepoint(&spec, format, &event, err);
}

TEST_EACH(only_numbers_are_recorded_unless_more_is_named, 5)
{
    static const char *const cases[][2] = {
        {"a:b/fields/", "fd/1/4 count/0/8 "},
        {"a:b/weight=count/", "count/0/8 "},
        {"a:b/fields=buf+comm,field=path,field=buf/", "buf/2/8 comm/3/16 path/3/4 "},
        {"uprobe:/a,b/c.so:f/weight=arg6/", "arg6/0/8 "},
        {"uprobe:libc:close/field=arg1:int,name=closes/", "arg1/1/4 "},
    };

    ASSERT_OK(choose(cases[_i][0], &err));
    array_each (field, &event.fields)
        buffer_printf(&names, "%s/%d/%u ", field->name, field->type, field->size);
    ck_assert_str_eq(buffer_string(&names), cases[_i][1]);
}

TEST_EACH(a_wrong_term_is_refused_with_the_way_out, 8)
{
    static const char *const cases[][2] = {
        {"a:b/field=size/", "it has __syscall_nr, fd, buf, count, comm, path, note"},
        {"a:b/field=saddr/", "no field 'saddr'"},
        {"a:b/weight=comm/", "must be one number"},
        {"a:b/weight=fd+count/", "must be one number"},
        {"uprobe:malloc", UPROBE_FORM},
        {"uprobe:libc:malloc/weight=arg7/", "up to arg6"},
        {"uprobe:libc:calloc/weight=arg1,field=arg2/", "one argument"},
        {"uprobe:libc:malloc/period=10/", "one argument"},
    };

    ASSERT_FAILS(choose(cases[_i][0], &err), cases[_i][1]);
}

TEST(a_list_is_not_split_within_a_uprobes_path)
{
    string_array texts = {0};

    ASSERT_OK(
        event_list_split("uprobe:./a/b/c:f/weight=arg1,name=x/,uprobe:/d:g,cycles", &texts, &err));
    ck_assert_uint_eq(texts.count, 3);
    ck_assert_str_eq(texts.items[1], "uprobe:/d:g");
    string_array_free(&texts);
}

TEST_EACH(clearing_keeps_the_values_of_the_fields_and_nothing_else, 200)
{
    uint64_t seed = (uint64_t)_i;
    uint8_t raw[128], before[sizeof raw];
    bool is_kept[sizeof raw] = {0};
    size_t size = 1 + random_below(&seed, sizeof raw);

    ASSERT_OK(choose("a:b/fields=fd+comm+path+note/", &err));
    for (size_t i = 0; i < sizeof raw; i++)
        raw[i] = (uint8_t)random_below(&seed, 40);
    raw[57] = raw[59] = raw[61] = raw[63] = 0;
    raw[56] += 50;
    memcpy(before, raw, sizeof raw);
    sample_fields_clear_rest(&event.fields, raw, size);
    array_each (field, &event.fields) {
        struct bytes value = sample_field_bytes(field, (struct bytes){before, size});

        ck_assert(bytes_equal(value, sample_field_bytes(field, (struct bytes){raw, size})));
        for (size_t i = 0; i < value.size; i++)
            is_kept[value.data - before + i] = true;
    }
    for (size_t i = 0; i < size; i++)
        ck_assert(is_kept[i] || (i >= 56 && i < 64) || !raw[i]);
    ck_assert(memcmp(raw + size, before + size, sizeof raw - size) == 0);
}
