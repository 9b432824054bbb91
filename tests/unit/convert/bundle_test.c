#include "convert/bundle/bundle.h"
#include "format/support/units.h"
#include "tests/unit/test.h"

static const struct build_id first_id = {2, "\1\1"}, second_id = {2, "\2\2"};

static bool add(struct bundle *bundle, struct tape_bundle message, struct error *err)
{
    struct buffer payload = {0};

    wire_encode(&tape_bundle_schema, &message, &payload);

    bool ok = bundle_add_chunk(bundle, buffer_bytes(&payload), err);

    buffer_free(&payload);
    return ok;
}

#define ADD(bundle, table, ...)                                                                    \
    ASSERT_OK(add(bundle, (struct tape_bundle){.table = {&(__VA_ARGS__), 1}}, &err))

static void add_piece(struct bundle *bundle, uint32_t file, uint64_t offset, const char *text)
{
    ADD(bundle, pieces, (struct bundle_piece){file, offset, 0, {(uint8_t *)text, strlen(text)}});
}

static void add_elf(struct bundle *bundle, uint32_t id, struct build_id build_id, uint64_t size)
{
    ADD(bundle, files, (struct bundle_file){id, BUNDLE_ELF, .build_id = build_id, .size = size});
}

static uint32_t id_for(const struct bundle *bundle, struct tape_mapping mapping, uint64_t time_ns)
{
    mapping.path = mapping.path ?: "/file";

    const struct bundled_file *file = bundle_file_for(bundle, &mapping, time_ns).file;

    return file ? file->about.id : 0;
}

TEST(pieces_join_in_any_order_with_zeros_between_and_repeats_counted_once)
{
    struct bundle *bundle = bundle_new();
    struct bytes content;

    add_piece(bundle, 7, 5, "de");
    add_elf(bundle, 7, first_id, 5);
    add_piece(bundle, 7, 0, "abc");
    add_piece(bundle, 7, 5, "de");
    add_piece(bundle, 8, 3, "never described");
    bundle_finish(bundle);
    ck_assert_uint_eq(bundle_file_count(bundle), 1);
    ck_assert(bundle_file_at(bundle, 0)->whole);
    ASSERT_OK(bundle_content(bundle, bundle_file_at(bundle, 0), &content, &err));
    ck_assert_uint_eq(content.size, 7);
    ck_assert_mem_eq(content.data, "abc\0\0de", 7);
    bundle_free(bundle);
}

TEST(binary_that_lacks_a_piece_gives_way_to_a_whole_copy_or_to_nothing)
{
    struct bundle *bundle = bundle_new();

    add_elf(bundle, 1, first_id, 4);
    add_piece(bundle, 1, 0, "abcd");
    add_elf(bundle, 2, first_id, 4);
    add_piece(bundle, 2, 0, "ab");
    add_elf(bundle, 3, second_id, 4);
    add_piece(bundle, 3, 2, "cd");
    bundle_finish(bundle);
    ck_assert_uint_eq(id_for(bundle, (struct tape_mapping){.build_id = first_id}, 0), 1);
    ck_assert_uint_eq(id_for(bundle, (struct tape_mapping){.build_id = second_id}, 0), 0);
    bundle_free(bundle);
}

TEST(inode_leads_to_a_file_only_while_it_was_seen_to_hold_it)
{
    static const uint32_t expected[] = {0, 1, 1, 0, 2, 2, 2, 0};
    struct bundle *bundle = bundle_new();

    add_elf(bundle, 1, first_id, 1);
    add_piece(bundle, 1, 0, "a");
    add_elf(bundle, 2, second_id, 1);
    add_piece(bundle, 2, 0, "b");
    ADD(bundle, sightings, (struct bundle_sighting){2, 8, 1, 99, 4, 6});
    ADD(bundle, sightings, (struct bundle_sighting){2, 8, 1, 99, 5, 5});
    ADD(bundle, sightings, (struct bundle_sighting){1, 8, 1, 99, 1, 2});
    bundle_finish(bundle);
    for (uint64_t time = 0; time < COUNT_OF(expected); time++) {
        struct tape_mapping mapping = {.major = 8, .minor = 1, .inode = 99};

        ck_assert_uint_eq(id_for(bundle, mapping, time), expected[time]);
        mapping.minor = 2;
        ck_assert_uint_eq(id_for(bundle, mapping, time), 0);
    }
    bundle_free(bundle);
}

TEST(kernel_addresses_that_two_modules_had_in_turn_lose_their_names)
{
    static struct bundle_symbol symbols[] = {
        {0x300, 0x40, "later", "second"},   {0x100, 0x10, "alias", ""},
        {0x2f0, 0x20, "earlier", "first"},  {0x100, 0x10, "core", ""},
        {0x400, 0x10, "bpf_prog_1", "bpf"}, {0x400, 0x10, "bpf_prog_2", "bpf"},
        {0x500, 0x10, "alone", "first"},    {0x100, 0x10, "core", ""},
    };
    struct bundle *bundle = bundle_new();
    size_t count;

    ASSERT_OK(
        add(bundle, (struct tape_bundle){.kernel_symbols = {symbols, COUNT_OF(symbols)}}, &err));
    bundle_finish(bundle);

    const struct bundle_symbol *kept = bundle_kernel_symbols(bundle, &count);

    ck_assert_uint_eq(count, 3);
    ck_assert_str_eq(kept[0].name, "alias");
    ck_assert_str_eq(kept[1].name, "core");
    ck_assert_str_eq(kept[2].name, "alone");
    bundle_free(bundle);
}

TEST(holes_cost_nothing_and_offsets_have_a_limit)
{
    struct bundle *bundle = bundle_new();
    struct bundle_piece far = {1, UINT64_MAX - 1, 0, {(uint8_t *)"abc", 3}};
    struct bytes content;

    ASSERT_FAILS(add(bundle, (struct tape_bundle){.pieces = {&far, 1}}, &err), "larger than");
    add_elf(bundle, 1, first_id, 1);
    add_piece(bundle, 1, 2 * GIB, "z");
    bundle_finish(bundle);
    ASSERT_OK(bundle_content(bundle, bundle_file_at(bundle, 0), &content, &err));
    ck_assert_int_eq(content.data[2 * GIB], 'z');
    bundle_free(bundle);
}

TEST(file_beyond_the_memory_budget_comes_from_a_scratch_file)
{
    enum { PIECES = 9000, SPACING = 16384 };
    struct bundle *bundle = bundle_new();
    ARRAY(struct bundle_piece) pieces = {0};
    struct bytes content;

    for (uint64_t i = 0; i < PIECES; i++)
        array_push(&pieces, (struct bundle_piece){1, i * SPACING, 0, {(uint8_t *)"x", 1}});
    ASSERT_OK(add(bundle, (struct tape_bundle){.pieces = {pieces.items, PIECES}}, &err));
    add_elf(bundle, 1, first_id, PIECES);
    bundle_finish(bundle);
    ASSERT_OK(bundle_content(bundle, bundle_file_at(bundle, 0), &content, &err));
    ck_assert_mem_eq(content.data + content.size - 2, "\0x", 2);
    array_free(&pieces);
    bundle_free(bundle);
}
