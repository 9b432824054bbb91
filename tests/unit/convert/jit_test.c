#include "convert/jit/jit.h"

#include "convert/runtime/jvm/java_name.h"
#include "format/support/units.h"
#include "tests/unit/convert/made_up_jvm.h"
#include "tests/unit/test.h"

enum { PID = 42 };

#define READ_NS (1000 * NS_PER_S)

struct fixture {
    struct tape_header header;
    struct tape_bundle parts;
    struct bundle *bundle;
    string_array notes;
    struct jit *jit;
    const struct jit_process *process;
    struct code_name name;
    FILE *dump;
    char *dumped;
    size_t dumped_bytes;
};

static struct bundle_file *add_file(struct fixture *fixture, enum bundle_file_kind kind,
                                    uint64_t time_ns)
{
    uint32_t id = (uint32_t)fixture->parts.files.count + 1;

    array_push(&fixture->parts.files, (struct bundle_file){.id = id,
                                                           .kind = kind,
                                                           .path = string_copy("the file"),
                                                           .time_ns = time_ns,
                                                           .pid = PID});
    return array_last(&fixture->parts.files);
}

/* To the file that was added last. */
static void add_piece(struct fixture *fixture, uint64_t offset, const void *data, size_t size)
{
    struct bundle_piece piece = {(uint32_t)fixture->parts.files.count, offset, READ_NS};

    buffer_put(&piece.data, data, size);
    array_push(&fixture->parts.pieces, piece);
}

static void add_map(struct fixture *fixture, enum bundle_file_kind kind, uint64_t time_ns,
                    const char *text)
{
    add_file(fixture, kind, time_ns)->size = kind == BUNDLE_JVM_MAP ? strlen(text) : 0;
    add_piece(fixture, 0, text, strlen(text));
}

static FILE *begin_dump(struct fixture *fixture, uint64_t flags)
{
    fixture->dump = open_memstream(&fixture->dumped, &fixture->dumped_bytes);
    jitdump_header(fixture->dump, PID, 1, flags);
    add_file(fixture, BUNDLE_JITDUMP, 1);
    return fixture->dump;
}

static void load(struct fixture *fixture)
{
    struct buffer payload = {0};

    if (fixture->dump && fclose(fixture->dump) == 0 && !fixture->parts.pieces.count)
        add_piece(fixture, 0, fixture->dumped, fixture->dumped_bytes);
    wire_encode(&tape_bundle_schema, &fixture->parts, &payload);
    fixture->bundle = bundle_new();
    ASSERT_OK(bundle_add_chunk(fixture->bundle, buffer_bytes(&payload), &err));
    bundle_finish(fixture->bundle);
    fixture->jit = jit_load(&fixture->header, fixture->bundle, UINT64_MAX, &fixture->notes);
    fixture->process = jit_process_for(fixture->jit, PID, 0, UINT64_MAX, NULL);
    buffer_free(&payload);
}

static void finish(struct fixture *fixture)
{
    jit_free(fixture->jit);
    bundle_free(fixture->bundle);
    wire_free(&tape_bundle_schema, &fixture->parts);
    string_array_free(&fixture->notes);
    array_free(&fixture->name.frames);
    free(fixture->dumped);
}

static const struct jit_code *code_at(struct fixture *fixture, uint64_t time_ns, uint64_t address)
{
    return jit_code_at(fixture->process, time_ns, address, &(struct jit_period){0, UINT64_MAX});
}

/* "" if there is none, and "?" if there are several. The rest of the description is left in the
 * fixture. */
static const char *name_at(struct fixture *fixture, uint64_t time_ns, uint64_t address)
{
    const struct jit_code *code = code_at(fixture, time_ns, address);

    if (!code)
        return "";
    jit_describe(fixture->jit, code, address, &fixture->name);
    return fixture->name.unnamed ? "?" : array_last(&fixture->name.frames)->name;
}

static uint32_t line_at(struct fixture *fixture, uint64_t time_ns, uint64_t address)
{
    ck_assert_str_ne(name_at(fixture, time_ns, address), "");
    return fixture->name.frames.items[0].line;
}

static void assert_only_note(const struct fixture *fixture, const char *text)
{
    ck_assert_uint_eq(fixture->notes.count, 1);
    ck_assert_msg(strstr(fixture->notes.items[0], text), "%s", fixture->notes.items[0]);
}

static const struct {
    const char *text, *name;
} map_lines[] = {
    {"1000 10 plain\n", "plain"},
    {"0x1000 0X10 with spaces  in it \r\n", "with spaces  in it"},
    {"\xef\xbb\xbf\n  0000000000001000\t1A\tindented\n\n", "indented"},
    {" Script:~ no address\n", ""},
    {"1000 10\n", ""},
    {"1000 10glued\n", ""},
    {"10000000000001000 10 too long\n", ""},
    {"1000 ffffffffffffffff wraps\n", ""},
    {"1000 10 cut sh", ""},
};

TEST_EACH(map_line_is_read_or_counted_as_bad, COUNT_OF(map_lines))
{
    struct fixture fixture = {0};

    add_map(&fixture, BUNDLE_PERF_MAP, 1, map_lines[_i].text);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 5, 0x100f), map_lines[_i].name);
    if (*map_lines[_i].name)
        ck_assert_uint_eq(fixture.notes.count, 0);
    else
        assert_only_note(&fixture, "1 bad line,");
    finish(&fixture);
}

TEST(line_whose_start_was_lost_gives_no_name)
{
    struct fixture fixture = {0};

    add_map(&fixture, BUNDLE_PERF_MAP, 1, "1000 10 before\n");
    add_piece(&fixture, 100, "2000 10 partial\n3000 10 after\n", 30);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 5, 0x1000), "before");
    ck_assert_str_eq(name_at(&fixture, 5, 0x2000), "");
    ck_assert_str_eq(name_at(&fixture, 5, 0x3000), "after");
    finish(&fixture);
}

/* Adds to the last file lines that appeared between two looks. */
static void add_lines(struct fixture *fixture, uint64_t after_ns, uint64_t time_ns,
                      const char *text)
{
    const struct bundle_piece *last =
        fixture->parts.pieces.count ? array_last(&fixture->parts.pieces) : NULL;

    add_piece(fixture,
              last && last->file == fixture->parts.files.count ? last->offset + last->data.size : 0,
              text, strlen(text));
    array_last(&fixture->parts.pieces)->after_ns = after_ns;
    array_last(&fixture->parts.pieces)->time_ns = time_ns;
}

TEST_EACH(map_names_an_address_by_when_its_lines_appeared, 2)
{
    struct fixture fixture = {0};

    add_file(&fixture, BUNDLE_PERF_MAP, 1);
    add_lines(&fixture, 10, 20, "10 10 same\n30 20 old\n");
    if (_i)
        add_file(&fixture, BUNDLE_PERF_MAP, 2); /* the runtime starts its file again */
    add_lines(&fixture, 100, 110, "10 10 same\n38 8 new\n");
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 50, 0x38), "old");
    ck_assert_str_eq(name_at(&fixture, 105, 0x38), "?");
    ck_assert_str_eq(name_at(&fixture, 115, 0x38), "new");
    ck_assert_str_eq(name_at(&fixture, 115, 0x10), "same");
    ck_assert_str_eq(name_at(&fixture, 115, 0x40), _i ? "?" : "old");
    ck_assert_uint_eq(fixture.notes.count, 0);
    finish(&fixture);
}

TEST(runtime_that_announces_late_leaves_that_long_unnamed_before_each_change)
{
    struct fixture fixture = {0};

    add_file(&fixture, BUNDLE_PERF_MAP, 1);
    add_lines(&fixture, 140, 150, "10 10 old\n");
    add_lines(&fixture, 1000, 1010, "10 10 new\n");
    load(&fixture);
    ck_assert(jit_needs_samples(fixture.jit));
    jit_see_sample(fixture.process, 50, 0x10);
    jit_see_sample(fixture.process, 1100, 0x10);
    ck_assert_str_eq(name_at(&fixture, 500, 0x10), "old");
    ck_assert_str_eq(name_at(&fixture, 910, 0x10), "?");
    finish(&fixture);
}

TEST(jitdump_that_ends_within_a_record_has_no_bad_one)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    jitdump_load(dump, PID, 10, 0x1000, 16, "whole", NULL);
    fwrite("\0\0\0\0\x80\0\0\0\x14", 1, 9, dump);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 50, 0x1000), "whole");
    ck_assert_uint_eq(fixture.notes.count, 0);
    finish(&fixture);
}

TEST_EACH(java_parameters_read_alike_from_a_map_and_from_the_agent, 2)
{
    static const char *const names[] = {"void a.B.run(int, java.lang.String[])",
                                        "a.B.run(I[Ljava/lang/String;)V"};
    struct buffer parameters = {0};

    java_name_put_parameters(&parameters, names[_i]);
    ck_assert_str_eq(buffer_string(&parameters), "(int, java.lang.String[])");
    buffer_free(&parameters);
}

TEST(address_on_which_jvm_maps_disagree_stays_unnamed)
{
    struct fixture fixture = {0};

    add_map(&fixture, BUNDLE_JVM_MAP, 100, "10 10 int A.kept()\n20 10 int A.old()\n30 1 freed\n");
    add_map(&fixture, BUNDLE_JVM_MAP, 200, "10 10 int A.kept()\n20 10 int A.new()\n40 1 added\n");
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 150, 0x10), "A.kept");
    ck_assert_str_eq(name_at(&fixture, 50, 0x20), "A.old");
    ck_assert_str_eq(name_at(&fixture, 150, 0x20), "?");
    ck_assert_str_eq(name_at(&fixture, 250, 0x20), "A.new");
    ck_assert_str_eq(name_at(&fixture, 150, 0x30), "freed");
    ck_assert_str_eq(name_at(&fixture, 250, 0x30), "");
    ck_assert_str_eq(name_at(&fixture, 150, 0x40), "added");
    finish(&fixture);
}

TEST(file_belongs_only_to_the_program_that_ran_then_and_to_its_forks)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    jitdump_load(dump, PID, 10, 0x1000, 16, "early", NULL);
    jitdump_load(dump, PID, 30, 0x1000, 16, "late", NULL);
    load(&fixture);
    ck_assert_ptr_null(jit_process_for(fixture.jit, PID, 2, UINT64_MAX, NULL));
    ck_assert_ptr_null(jit_process_for(fixture.jit, PID + 1, 0, UINT64_MAX, NULL));
    fixture.process = jit_process_for(fixture.jit, PID + 1, 20, UINT64_MAX, fixture.process);
    ck_assert_str_eq(name_at(&fixture, 50, 0x1000), "early");
    fixture.process = jit_process_for(fixture.jit, PID + 2, 40, UINT64_MAX, fixture.process);
    ck_assert_str_eq(name_at(&fixture, 50, 0x1000), "early");
    finish(&fixture);
}

TEST(child_that_has_its_parents_jitdump_mapped_gets_only_its_own_later_loads)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    jitdump_load(dump, PID, 10, 0x1000, 16, "inherited", NULL);
    jitdump_load(dump, PID, 30, 0x1000, 16, "the parent's", NULL);
    jitdump_load(dump, PID + 1, 31, 0x2000, 16, "the child's", NULL);
    fflush(dump);
    add_piece(&fixture, 0, fixture.dumped, fixture.dumped_bytes);
    jitdump_load(dump, PID, 40, 0x3000, 16, "after the parent's end", NULL);
    fflush(dump);
    add_file(&fixture, BUNDLE_JITDUMP, 21)->pid = PID + 1;
    add_piece(&fixture, 0, fixture.dumped, fixture.dumped_bytes);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 50, 0x1000), "the parent's");
    fixture.process = jit_process_for(fixture.jit, PID + 1, 20, UINT64_MAX, fixture.process);
    ck_assert_str_eq(name_at(&fixture, 50, 0x1000), "inherited");
    ck_assert_str_eq(name_at(&fixture, 50, 0x2000), "the child's");
    ck_assert_str_eq(name_at(&fixture, 50, 0x3000), "after the parent's end");
    finish(&fixture);
}

TEST_EACH(jitdump_agrees_with_a_search_of_every_load, 20)
{
    enum { LOADS = 200, SPACE = 1000, TIMES = 100 };
    struct load {
        uint64_t time_ns, start, size;
    } loads[LOADS];
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);
    uint64_t seed = (uint64_t)_i;

    for (size_t i = 0; i < LOADS; i++) {
        loads[i].time_ns = random_below(&seed, TIMES);
        loads[i].start = random_below(&seed, SPACE);
        loads[i].size = 1 + random_below(&seed, i % 10 ? 20 : SPACE);
        jitdump_load(dump, PID, loads[i].time_ns, loads[i].start, loads[i].size,
                     format_count(i).text, NULL);
    }
    load(&fixture);
    for (int query = 0; query < 300; query++) {
        uint64_t time_ns = random_below(&seed, TIMES), address = random_below(&seed, 2 * SPACE);
        const struct load *best = NULL;
        struct jit_period holds = {0, UINT64_MAX};
        const struct jit_code *code = jit_code_at(fixture.process, time_ns, address, &holds);

        for (const struct load *each = loads; each < loads + LOADS; each++)
            if (each->time_ns <= time_ns && address - each->start < each->size &&
                (!best || each->time_ns >= best->time_ns))
                best = each;

        struct short_text expected = best ? format_count(best - loads) : (struct short_text){""};

        ck_assert_str_eq(name_at(&fixture, time_ns, address), expected.text);
        ck_assert(holds.from_ns <= time_ns && time_ns < holds.until_ns);
        ck_assert_ptr_eq(code_at(&fixture, holds.from_ns, address), code);
        ck_assert_ptr_eq(code_at(&fixture, holds.until_ns - 1, address), code);
    }
    finish(&fixture);
}

TEST_EACH(lines_follow_a_move_with_or_without_perfs_offset, 2)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);
    uint64_t base = 0x1000 + (uint64_t)_i * 0x40;
    const struct jitdump_line lines[] = {
        {base + 16, 9, "b.js"}, {base, 7, "a.js"}, {base + 8, 8, "\xff"}};

    jitdump_lines(dump, 0x1000, lines, COUNT_OF(lines));
    jitdump_load(dump, PID, 10, 0x1000, 0x100, "f", NULL);
    jitdump_move(dump, 20, 0x1000, 0x2000, 0x100);
    load(&fixture);
    ck_assert_uint_eq(line_at(&fixture, 15, 0x1007), 7);
    ck_assert_uint_eq(line_at(&fixture, 25, 0x20ff), 9);
    ck_assert_uint_eq(line_at(&fixture, 25, 0x2008), 8);
    ck_assert_str_eq(fixture.name.frames.items[0].file.path, "a.js");
    ck_assert_str_eq(name_at(&fixture, 25, 0x1000), "");
    ck_assert_str_eq(name_at(&fixture, 15, 0x2000), "");
    finish(&fixture);
}

TEST(path_that_node_garbled_is_taken_from_the_functions_name)
{
    static const char paths[][24] = {"\x80\2\xf3\0\0\0\0\0garbage!main.js",
                                     "node:internal/something",
                                     "\x80\2\xf3\0\0\0\0\0garbage!util.js"};
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    jitdump_record(dump, 2, 16 + 3 * (16 + sizeof *paths), 10);
    jitdump_word(dump, 0x1000);
    jitdump_word(dump, 3);
    for (uint32_t i = 0; i < 3; i++) {
        jitdump_word(dump, 0x1040 + i);
        jitdump_pair(dump, 10 + i, 0);
        fwrite(paths[i], 1, sizeof *paths, dump);
    }
    jitdump_load(dump, PID, 10, 0x1000, 0x100, "JS:*f /srv/my service/main.js:9:1", NULL);
    load(&fixture);
    ck_assert_uint_eq(line_at(&fixture, 20, 0x1000), 10);
    ck_assert_str_eq(fixture.name.frames.items[0].file.path, "/srv/my service/main.js");
    ck_assert_uint_eq(line_at(&fixture, 20, 0x1001), 11);
    ck_assert_str_eq(fixture.name.frames.items[0].file.path, paths[1]);
    ck_assert_uint_eq(line_at(&fixture, 20, 0x1002), 12);
    ck_assert_ptr_null(fixture.name.frames.items[0].file.path);
    finish(&fixture);
}

TEST(record_of_inline_chains_in_older_tapes_gives_inlined_methods)
{
    static const char entries[] = "\x10\x10\0\0\0\0\0\0\2\0\0\0"
                                  "\5\0\0\0Lp/In;.get()I\0In.java\0"
                                  "\x09\0\0\0Lp/Out;.run()V\0Out.java";
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    array_last(&fixture.parts.files)->from_jvm = true;
    jitdump_record(dump, 0x52540001, 16 + sizeof entries, 10);
    jitdump_word(dump, 0x1000);
    jitdump_word(dump, 1);
    fwrite(entries, 1, sizeof entries, dump);
    jitdump_load(dump, PID, 10, 0x1000, 0x100, "Lp/Out;.run()V", NULL);
    load(&fixture);
    ck_assert_uint_eq(line_at(&fixture, 20, 0x100f), 0);
    ck_assert_str_eq(name_at(&fixture, 5, 0x1010), "p.Out.run"); /* the JVM reports code late */
    ck_assert_uint_eq(fixture.name.frames.count, 2);
    ck_assert_str_eq(fixture.name.frames.items[0].name, "p.In.get");
    ck_assert_uint_eq(fixture.name.frames.items[0].line, 5);
    ck_assert_str_eq(fixture.name.frames.items[1].file.path, "Out.java");
    finish(&fixture);
}

#define MS(count) ((count)*NS_PER_MS)

TEST_EACH(reused_place_is_ambiguous_unless_it_was_seen_unused_in_between, 2)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);
    uint64_t place[] = {0x1000, 4};
    struct bytes code = {(const uint8_t *)"code", 4}, none = {0};

    array_last(&fixture.parts.files)->from_jvm = true;
    jvm_put_code(dump, MS(5000), 0x1000, "old", (struct jvm_frame_notes){0}, none, code);
    if (_i)
        jvm_put_record(dump, JITDUMP_UNUSED, MS(5100),
                       (struct bytes){(uint8_t *)place, sizeof place});
    jvm_put_code(dump, MS(5200), 0x1000, "new", (struct jvm_frame_notes){0}, none, code);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, MS(5050), 0x1000), _i ? "old" : "?");
    ck_assert_str_eq(name_at(&fixture, MS(5150), 0x1000), _i ? "new" : "?");
    ck_assert_str_eq(name_at(&fixture, MS(5250), 0x1000), "new");
    finish(&fixture);
}

TEST(handle_names_the_method_that_had_it_at_that_time)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    array_last(&fixture.parts.files)->from_jvm = true;
    jvm_put_method(dump, MS(5000), 1, 0x1000, "unloaded");
    jvm_put_method(dump, MS(5100), 2, 0x1000, "loaded");
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, MS(5099), 0x1000), "C.unloaded");
    ck_assert_str_eq(name_at(&fixture, MS(5100), 0x1000), "C.loaded");
    finish(&fixture);
}

TEST(tsc_stamps_become_the_tapes_time)
{
    struct fixture fixture = {
        .header = {.segment_start_ns = 1000, .tsc = 50000, .tsc_hz = 2 * NS_PER_S}};
    FILE *dump = begin_dump(&fixture, 1);

    jitdump_load(dump, PID, 10, 0x1000, 16, "long before", NULL);
    jitdump_load(dump, PID, 52000, 0x1000, 16, "after", NULL);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 1999, 0x1000), "long before");
    ck_assert_str_eq(name_at(&fixture, 2000, 0x1000), "after");
    finish(&fixture);
}

TEST(jitdump_on_another_clock_is_read_as_a_map)
{
    struct fixture fixture = {0};

    jitdump_load(begin_dump(&fixture, 0), PID, 1000 * READ_NS, 0x1000, 16, "f", NULL);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 5, 0x1000), "f");
    assert_only_note(&fixture, "not on the recording's clock");
    finish(&fixture);
}

TEST(jitdump_loses_only_the_records_that_are_cut)
{
    struct fixture fixture = {0};
    FILE *dump = begin_dump(&fixture, 0);

    for (uint64_t i = 1; i <= 4; i++) /* 58 bytes each, after 40 */
        jitdump_load(dump, PID, 1, i * 0x1000, 16, format_count(i).text, NULL);
    fflush(dump);
    add_piece(&fixture, 0, fixture.dumped, 110);
    add_piece(&fixture, 120, fixture.dumped + 120, fixture.dumped_bytes - 121);
    load(&fixture);
    ck_assert_str_eq(name_at(&fixture, 5, 0x1000), "1");
    ck_assert_str_eq(name_at(&fixture, 5, 0x2000), "");
    ck_assert_str_eq(name_at(&fixture, 5, 0x3000), "3");
    ck_assert_str_eq(name_at(&fixture, 5, 0x4000), "");
    assert_only_note(&fixture, "2 bad records");
    finish(&fixture);
}

TEST(file_that_is_no_jitdump_is_named_in_a_note)
{
    struct fixture fixture = {0};

    add_map(&fixture, BUNDLE_JITDUMP, 1, "1000 10 this is a perf map, and is long enough\n");
    load(&fixture);
    assert_only_note(&fixture, "the file gives no names: it does not start with a jitdump's");
    finish(&fixture);
}

static const char *const java_names[][2] = {
    {"int java.lang.String.indexOf(java.lang.String, int)", "java.lang.String.indexOf"},
    {"void Main.<init>()", "Main.<init>"},
    {"java.lang.Object[] a.B$C.toArray()", "a.B$C.toArray"},
    {"Ljava/util/HashMap;.put(Ljava/lang/Object;)V", "java.util.HashMap.put"},
    {"Ljava/lang/String;::length", "java.lang.String.length"},
    {"Main.run()V", "Main.run"},
    {"void Main$$Lambda$1/0x0000000800c00a00.run()", "Main$$Lambda$1.run"},
    {"LMain$$Lambda.0x00007f3a5c001000;.run()V", "Main$$Lambda.run"},
    {"LMain$$Lambda$1/791452441;.run()V", "Main$$Lambda$1.run"},
    {"Interpreter", "Interpreter"},
    {"I2C/C2I adapters(0xbb)", "I2C/C2I adapters"},
    {"StubRoutines (1)", "StubRoutines (1)"},
};

TEST_EACH(java_name_is_as_in_a_stack_trace, COUNT_OF(java_names))
{
    struct buffer name = {0};

    java_name_put(&name, java_names[_i][0]);
    ck_assert_str_eq(buffer_string(&name), java_names[_i][1]);
    buffer_free(&name);
}
