#include <fcntl.h>

#include "format/profile_file.h"
#include "format/support/file.h"
#include "tests/unit/test.h"

static uint64_t any_width(uint64_t *seed)
{
    uint64_t bits = random_below(seed, 65);

    return bits ? random_u64(seed) >> (64 - bits) : 0;
}

static struct buffer random_tables(uint64_t *seed)
{
    struct profile profile = {.sample_count = 7};
    struct buffer encoded = {0};

    profile_init(&profile);
    array_add(&profile.functions)->name = string_copy("main");
    array_add(&profile.threads)->name = string_copy("worker");
    for (int i = 0; i < 5; i++) {
        struct profile_frame *frame = array_add(&profile.frames);
        struct profile_stack *stack = array_add(&profile.stacks);
        uint32_t *numbers[] = {&frame->function,     &frame->file,   &frame->line,
                               &frame->inlined_into, &stack->caller, &stack->frame};

        frame->address = any_width(seed);
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            *numbers[k] = (uint32_t)any_width(seed);
    }
    wire_encode(&profile_schema, &profile, &encoded);
    profile_free(&profile);
    return encoded;
}

static struct buffer encode_and_free(struct profile *profile)
{
    struct buffer encoded = {0};

    wire_encode(&profile_schema, profile, &encoded);
    profile_free(profile);
    return encoded;
}

TEST(tables_decode_as_any_message_does_however_they_are_damaged)
{
    size_t accepted = 0, runs = 5000;

    for (uint64_t run = 0; run < runs; run++) {
        uint64_t seed = run;
        struct buffer bytes = random_tables(&seed);
        struct profile fast = {0}, plain = {0};
        size_t budget_bytes = SIZE_MAX;
        struct error err;

        for (uint64_t changes = run % 3; changes; changes--)
            bytes.data[random_below(&seed, bytes.size)] ^= 1 << random_below(&seed, 8);
        bytes.size -= run % 7 ? 0 : random_below(&seed, bytes.size);

        bool ok = profile_decode(buffer_bytes(&bytes), &fast, &budget_bytes, &err);

        ck_assert_int_eq(
            ok, wire_decode(&profile_schema, buffer_bytes(&bytes), &plain, &budget_bytes, &err));

        struct buffer found = encode_and_free(&fast), expected = encode_and_free(&plain);

        ck_assert(!ok || bytes_equal(buffer_bytes(&found), buffer_bytes(&expected)));
        accepted += ok;
        buffer_free(&bytes);
        buffer_free(&found);
        buffer_free(&expected);
    }
    ck_assert(accepted > runs / 4 && accepted < runs);
}

TEST(rows_of_numbers_count_against_the_budget)
{
    struct profile profile = {0};
    size_t budget_bytes = 999 * sizeof(struct profile_stack);

    array_extend(&profile.stacks, 1000);

    struct buffer bytes = encode_and_free(&profile);

    ASSERT_FAILS(profile_decode(buffer_bytes(&bytes), &profile, &budget_bytes, &err), "memory");
    profile_free(&profile);
    buffer_free(&bytes);
}

/* Writes tables of many chunks, and returns the file's bytes. */
static struct buffer write_large_tables(size_t jobs, struct buffer *encoded)
{
    struct profile profile = {0};
    struct profile_writer *writer;
    struct buffer file = {0};
    uint64_t seed = 1;

    profile_init(&profile);
    for (int i = 0; i < 40000; i++)
        array_add(&profile.files)->path = string_printf("%0100lx", random_u64(&seed));
    ASSERT_OK(writer = profile_writer_open("large.profile", 1, 0, &err));
    ASSERT_OK(profile_writer_commit(writer, &profile, 0, jobs, &err));
    profile_writer_free(writer);
    buffer_free(encoded);
    *encoded = encode_and_free(&profile);
    ck_assert(read_file_at(AT_FDCWD, "large.profile", SIZE_MAX, &file));
    return file;
}

TEST(large_tables_are_the_same_from_any_number_of_threads_and_read_back_whole)
{
    struct buffer written = {0}, alone = write_large_tables(1, &written);
    struct buffer together = write_large_tables(3, &written);
    struct profile profile = {0};
    struct profile_reader *reader;

    ck_assert(bytes_equal(buffer_bytes(&alone), buffer_bytes(&together)));
    ASSERT_OK(reader = profile_reader_open("large.profile", &profile, &err));

    struct buffer read = encode_and_free(&profile);

    ck_assert(bytes_equal(buffer_bytes(&read), buffer_bytes(&written)));
    profile_reader_free(reader);
    buffer_free(&alone);
    buffer_free(&together);
    buffer_free(&written);
    buffer_free(&read);
}

TEST_EACH(a_changed_byte_in_any_part_of_large_tables_is_refused, 5)
{
    struct buffer written = {0}, file = write_large_tables(2, &written);
    struct profile profile = {0};
    int fd = open("large.profile", O_WRONLY | O_CLOEXEC);

    file.data[file.size / 6 * (size_t)(_i + 1)] ^= 1;
    ck_assert(write_all(fd, file.data, file.size));
    close_fd(&fd);
    ASSERT_FAILS(profile_reader_open("large.profile", &profile, &err), "is damaged");
    profile_free(&profile);
    buffer_free(&file);
    buffer_free(&written);
}
