/* Chunks, messages and blocks of samples. */
#include <sys/mman.h>
#include <zlib.h>

#include "format/chunk.h"
#include "format/profile.h"
#include "format/support/file.h"
#include "format/support/hash.h"
#include "tests/unit/test.h"

enum { CHUNKS = 3 };

/* Random payloads do not compress, so the copy of each header lies in the open in its frame. */
static void make_chunks(struct buffer *file, size_t ends[CHUNKS])
{
    struct chunk_packer *packer = chunk_packer_new(1);
    uint64_t seed = 1, payload[40];

    for (uint32_t i = 0; i < CHUNKS; i++) {
        for (size_t word = 0; word < COUNT_OF(payload); word++)
            payload[word] = random_u64(&seed);
        chunk_pack(packer, &(struct chunk_header){.kind = TAPE_SAMPLES, .sequence = i},
                   (struct bytes){(uint8_t *)payload, sizeof payload}, file);
        ends[i] = file->size;
    }
    chunk_packer_free(packer);
}

static bool index_of(struct bytes file, struct chunk_index *index, struct error *err)
{
    int fd = memfd_create("chunks", 0);
    bool ok = write_all(fd, file.data, file.size) && chunk_index_read(fd, index, err);

    close_fd(&fd);
    return ok;
}

/* A bit for each sequence number that is found. */
static unsigned chunks_in(struct bytes file, uint64_t *damaged_bytes)
{
    struct chunk_index index = {0};
    unsigned found = 0;

    ASSERT_OK(index_of(file, &index, &err));
    array_each (chunk, &index.chunks)
        found |= 1U << chunk->header.sequence;
    *damaged_bytes = index.damaged_bytes;
    chunk_index_free(&index);
    return found;
}

TEST(a_changed_byte_or_a_cut_costs_just_the_chunk_that_it_hits)
{
    struct buffer file = {0}, joined = {0};
    size_t ends[CHUNKS];
    uint64_t damaged;

    make_chunks(&file, ends);
    for (size_t offset = 0, hit = 0; offset < file.size; offset++) {
        hit += offset == ends[hit];

        size_t start = hit ? ends[hit - 1] : 0;

        file.data[offset] ^= 0x10;
        ck_assert_uint_eq(chunks_in(buffer_bytes(&file), &damaged), 7 & ~(1U << hit));
        ck_assert_uint_eq(damaged, ends[hit] - start);
        file.data[offset] ^= 0x10;
        ck_assert_uint_eq(chunks_in((struct bytes){file.data, offset}, &damaged), (1U << hit) - 1);
        ck_assert_uint_eq(damaged, offset - start);

        /* What is appended to a cut file is found, though the cut chunk claims its bytes. */
        joined.size = 0;
        buffer_put(&joined, file.data, MIN(offset, ends[0] - 1));
        buffer_put(&joined, file.data + ends[0], ends[2] - ends[0]);
        ck_assert_uint_eq(chunks_in(buffer_bytes(&joined), &damaged) | 1, 7);
    }
    buffer_free(&file);
    buffer_free(&joined);
}

TEST(a_newer_version_is_refused_by_name)
{
    struct buffer file = {0};
    struct chunk_index index = {0};
    size_t ends[CHUNKS];

    make_chunks(&file, ends);
    file.data[16] = CHUNK_VERSION + 1;

    uint32_t crc =
        (uint32_t)crc32(crc32(0, file.data, 20), file.data + 24, CHUNK_HEADER_BYTES - 24);

    memcpy(file.data + 20, &crc, sizeof crc);
    ASSERT_FAILS(index_of(buffer_bytes(&file), &index, &err), "format version 3");
    chunk_index_free(&index);
    buffer_free(&file);
}

TEST(messages_are_protocol_buffers_and_skip_unknown_fields)
{
    static const uint8_t expected[] = {0x0a, 0x0b, 0x08, 0xac, 0x02, 0x62, 0x06,
                                       0x08, 0x07, 0x12, 0x02, 'h',  'i'};
    static const uint8_t unknown[] = {0xf8, 0x07, 0x01, 0xfa, 0x07, 0x01, 'x',
                                      0xfd, 0x07, 1,    2,    3,    4};
    struct tape_thread thread = {7, "hi"};
    struct tape_process process = {300, .threads = {&thread, 1}};
    struct tape_snapshot decoded = {0};
    struct buffer bytes = {0};
    size_t budget_bytes = 10000;

    wire_encode(&tape_snapshot_schema, &(struct tape_snapshot){{&process, 1}}, &bytes);
    ck_assert(bytes_equal(buffer_bytes(&bytes), (struct bytes){expected, sizeof expected}));
    buffer_put(&bytes, unknown, sizeof unknown);
    ASSERT_OK(
        wire_decode(&tape_snapshot_schema, buffer_bytes(&bytes), &decoded, &budget_bytes, &err));
    ck_assert_uint_eq(decoded.processes.items[0].pid, 300);
    ck_assert_str_eq(decoded.processes.items[0].name, "");
    ck_assert_str_eq(decoded.processes.items[0].threads.items[0].name, "hi");
    ASSERT_FAILS(wire_decode(&tape_snapshot_schema, (struct bytes){expected, 5}, &decoded,
                             &budget_bytes, &err),
                 "malformed");
    budget_bytes = 100;
    ASSERT_FAILS(
        wire_decode(&tape_snapshot_schema, buffer_bytes(&bytes), &decoded, &budget_bytes, &err),
        "more memory");
    wire_free(&tape_snapshot_schema, &decoded);
    buffer_free(&bytes);
}

TEST_EACH(a_message_of_any_length_comes_back, 6)
{
    static const size_t lengths[] = {1, 127, 128, 16383, 16384, 3000000};
    struct tape_process process = {.name =
                                       memset(memory_zeroed(lengths[_i] + 1, 1), 'x', lengths[_i])};
    struct tape_snapshot copy = {0};

    wire_copy(&tape_snapshot_schema, &(struct tape_snapshot){{&process, 1}}, &copy);
    ck_assert_int_eq(strcmp(copy.processes.items[0].name, process.name), 0);
    wire_free(&tape_snapshot_schema, &copy);
    free(process.name);
}

TEST_EACH(a_block_of_samples_comes_back_exactly, 20)
{
    struct sample_block block = {0}, decoded = {0};
    struct buffer payload = {0};
    uint64_t seed = (uint64_t)_i, bounds[COLUMN_END], values[COLUMN_END];

    for (size_t column = 0; column < COLUMN_END; column++)
        bounds[column] = UINT64_MAX >> random_below(&seed, 64);
    for (uint64_t count = 1 + random_below(&seed, 500); count; count--) {
        for (size_t column = 0; column < COLUMN_END; column++)
            values[column] = 1000 + random_below(&seed, bounds[column]);
        sample_block_add(&block, values);
    }
    sample_block_encode(&block, &payload);
    ASSERT_OK(sample_block_decode(buffer_bytes(&payload), ALL_COLUMNS, &decoded, &err));
    ck_assert_uint_eq(decoded.count, block.count);
    for (size_t column = 0; column < COLUMN_END; column++)
        ck_assert_mem_eq(decoded.columns[column], block.columns[column],
                         block.count * sizeof(uint64_t));
    payload.size--;
    ASSERT_FAILS(sample_block_decode(buffer_bytes(&payload), ALL_COLUMNS, &decoded, &err),
                 "cut short");
    sample_block_free(&block);
    sample_block_free(&decoded);
    buffer_free(&payload);
}

TEST(a_profile_with_a_loop_or_a_loose_reference_is_refused)
{
    struct profile profile = {0};

    profile_init(&profile);
    array_push(&profile.images, (struct profile_image){0});
    array_push(&profile.functions, (struct profile_function){.image = 1});
    array_push(&profile.frames, (struct profile_frame){1});
    array_push(&profile.stacks, (struct profile_stack){0, 1});
    ASSERT_OK(profile_validate(&profile, &err));
    profile.stacks.items[1].caller = 1;
    ASSERT_FAILS(profile_validate(&profile, &err), "row 1 of its stacks");
    profile.stacks.items[1].caller = 0;
    for (uint32_t depth = 1; depth <= PROFILE_MAX_STACK_DEPTH; depth++)
        array_push(&profile.stacks, (struct profile_stack){depth, 1});
    ASSERT_FAILS(profile_validate(&profile, &err), "more than 16384 frames");
    profile.functions.items[1].image = 2;
    ASSERT_FAILS(profile_validate(&profile, &err), "row 1 of its functions");
    profile.frames.items[0].function = 9;
    ASSERT_FAILS(profile_validate(&profile, &err), "blank row");
    profile_free(&profile);
}
