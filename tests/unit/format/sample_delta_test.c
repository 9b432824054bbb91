#include <elf.h>

#include "format/sample_delta.h"
#include "tests/unit/test.h"

enum { STACK_ID = 7, FLAT_ID = 8, THREADS = 40, MEMORY_WORDS = 12000, MAX_STACK_WORDS = 8170 };

static void encode(struct sample_encoder *encoder, const struct buffer *plain)
{
    uint64_t id = STACK_ID;
    struct tape_event event = {
        .sample_type = TAPE_SAMPLE_ID | PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC,
        .sample_regs_user = 1 << 6 | 1 << 7 | 1 << 8,
        .sample_stack_user = MAX_STACK_WORDS * 8,
        .frequency_hz = 999,
        .ids = {&id, 1},
    };
    struct tape_header header = {.machine = EM_X86_64, .events = {&event, 1}};
    struct sample_layouts *layouts = sample_layouts_new(&header);
    struct cursor records = cursor_over(buffer_bytes(plain));

    for (struct kernel_record record; kernel_record_next(&records, &record);)
        sample_encoder_put(encoder, layouts, &record);
    sample_layouts_free(layouts);
}

struct made_sample {
    uint64_t id, time_ns, address;
    uint32_t tid;
    const uint64_t *stack;
    size_t stack_words;
    size_t unfilled_bytes;
};

static void put_sample(struct buffer *out, const struct made_sample *sample)
{
    size_t stack_bytes = sample->stack_words * sizeof(uint64_t);
    uint64_t head[] = {sample->id,
                       0x401000,
                       (uint64_t)sample->tid << 32,
                       sample->time_ns,
                       1,
                       PERF_SAMPLE_REGS_ABI_64,
                       0,
                       sample->address,
                       0x401000,
                       stack_bytes};
    size_t size = 8 + sizeof head + stack_bytes + (stack_bytes ? 16 : 8);

    buffer_put(out, &(struct perf_event_header){PERF_RECORD_SAMPLE, 2, (uint16_t)size}, 8);
    buffer_put(out, head, sizeof head);
    buffer_put(out, sample->stack, stack_bytes);
    if (stack_bytes)
        buffer_put_u64(out, stack_bytes - sample->unfilled_bytes);
    buffer_put_u64(out, sample->time_ns * 3);
}

/* Of every length, and as often as not close to an earlier one, or the same. */
static uint64_t random_word(uint64_t *seed, const uint64_t *memory)
{
    uint64_t change = random_u64(seed) >> random_below(seed, 64);

    if (random_below(seed, 2))
        return change;
    return memory[random_below(seed, MEMORY_WORDS)] ^ (random_below(seed, 2) ? change : 0);
}

/* Also samples that are too short to be any, and sizes that are not whole words. */
static void put_odd_record(struct buffer *out, uint64_t *seed)
{
    size_t size = random_below(seed, 2) ? random_below(seed, 9) * 8 : random_below(seed, 70);
    uint32_t type = random_below(seed, 2) ? PERF_RECORD_SAMPLE : (uint32_t)random_u64(seed);

    buffer_put(out, &(struct perf_event_header){type, (uint16_t)*seed, (uint16_t)(8 + size)}, 8);
    while (size--)
        buffer_put_u8(out, (uint8_t)random_below(seed, 3));
}

static void put_random_records(struct buffer *out, uint64_t *memory, uint64_t *seed)
{
    for (int i = 0; i < 120; i++) {
        size_t top = random_below(seed, MEMORY_WORDS);
        size_t wanted = random_below(seed, 3) ? random_below(seed, 300) : MAX_STACK_WORDS;

        for (uint64_t changes = random_below(seed, 2000); changes; changes--)
            memory[random_below(seed, MEMORY_WORDS)] = random_word(seed, memory);
        if (random_below(seed, 2))
            put_odd_record(out, seed);
        put_sample(out,
                   &(struct made_sample){
                       .id = random_below(seed, 8) ? STACK_ID : FLAT_ID,
                       .time_ns = random_u64(seed),
                       .address = 0x7ffc00001230 + top * 8,
                       .tid = (uint32_t)random_below(seed, random_below(seed, 2) ? 2 : THREADS),
                       .stack = memory + top,
                       .stack_words = MIN(wanted, MEMORY_WORDS - top),
                       .unfilled_bytes = random_below(seed, 8) ? 0 : 4,
                   });
    }
}

static bool decode(struct sample_decoder *decoder, struct bytes coded, struct buffer *out)
{
    struct cursor cursor = cursor_over(coded);
    struct kernel_record record;

    out->size = 0;
    sample_decoder_start_chunk(decoder);
    while (sample_decoder_next(decoder, &cursor, &record)) {
        ck_assert_uint_le(record.body.size + 8, UINT16_MAX);
        buffer_put_u32(out, record.type);
        buffer_put_u16(out, record.misc);
        buffer_put_u16(out, (uint16_t)(record.body.size + 8));
        buffer_put(out, record.body.data, record.body.size);
    }
    return !cursor.failed;
}

TEST_EACH(each_chunk_decodes_alone_to_the_kernels_bytes, 10)
{
    uint64_t seed = (uint64_t)_i, *memory = memory_zeroed(MEMORY_WORDS, sizeof *memory);
    struct sample_encoder *encoder = sample_encoder_new();
    struct sample_decoder *decoder = sample_decoder_new();
    struct buffer plain = {0}, coded = {0}, decoded = {0};

    for (int chunk = 0; chunk < 4; chunk++) {
        plain.size = coded.size = 0;
        put_random_records(&plain, memory, &seed);
        encode(encoder, &plain);
        sample_encoder_finish(encoder, &coded);
        ck_assert_uint_le(coded.size, plain.size);
        if (chunk == 1)
            continue; /* lost */
        ck_assert(decode(decoder, buffer_bytes(&coded), &decoded));
        ck_assert(bytes_equal(buffer_bytes(&decoded), buffer_bytes(&plain)));
    }
    sample_encoder_free(encoder);
    sample_decoder_free(decoder);
    buffer_free(&plain);
    buffer_free(&coded);
    buffer_free(&decoded);
    free(memory);
}

TEST(a_stack_that_grows_costs_only_its_new_words)
{
    uint64_t seed = 1, memory[2000];
    struct sample_encoder *encoder = sample_encoder_new();
    struct buffer plain = {0};
    size_t size_before = 0;

    for (size_t i = 0; i < COUNT_OF(memory); i++)
        memory[i] = random_u64(&seed);
    for (size_t top = 10, pass = 0; pass < 2; top = 0, pass++) {
        plain.size = 0;
        size_before = sample_encoder_size(encoder);
        put_sample(&plain, &(struct made_sample){STACK_ID, 5, 0xf000 + top * 8, 1, memory + top,
                                                 COUNT_OF(memory) - top});
        encode(encoder, &plain);
    }
    /* Ten words with their codes, and a little for the fields. */
    ck_assert_uint_le(sample_encoder_size(encoder) - size_before, 10 * 9 + 32);
    sample_encoder_free(encoder);
    buffer_free(&plain);
}

TEST(a_second_run_of_coded_records_in_a_chunk_is_refused)
{
    struct sample_encoder *encoder = sample_encoder_new();
    struct sample_decoder *decoder = sample_decoder_new();
    struct buffer plain = {0}, coded = {0}, decoded = {0};

    put_sample(&plain, &(struct made_sample){FLAT_ID});
    for (int runs = 1; runs <= 2; runs++) {
        encode(encoder, &plain);
        sample_encoder_finish(encoder, &coded);
        ck_assert_int_eq(decode(decoder, buffer_bytes(&coded), &decoded), runs == 1);
        ck_assert(bytes_equal(buffer_bytes(&decoded), buffer_bytes(&plain)));
    }
    sample_encoder_free(encoder);
    sample_decoder_free(decoder);
    buffer_free(&plain);
    buffer_free(&coded);
    buffer_free(&decoded);
}

TEST(changed_bytes_are_refused_or_give_records_of_legal_size)
{
    uint64_t seed = 2, stack[] = {1, 2, 0, 0, 0, 0, 0, 3};
    struct sample_encoder *encoder = sample_encoder_new();
    struct sample_decoder *decoder = sample_decoder_new();
    struct buffer plain = {0}, coded = {0}, decoded = {0};
    unsigned refused = 0;

    put_sample(&plain, &(struct made_sample){STACK_ID, 5, 0xfff8, 1, stack, COUNT_OF(stack)});
    for (int i = 0; i < 8; i++)
        put_odd_record(&plain, &seed);
    encode(encoder, &plain);
    sample_encoder_finish(encoder, &coded);
    for (size_t i = 0; i < coded.size * 50; i++) {
        uint8_t *byte = &coded.data[i % coded.size], original = *byte;

        *byte = (uint8_t)random_u64(&seed);
        refused += !decode(decoder, buffer_bytes(&coded), &decoded);
        *byte = original;
    }
    ck_assert_uint_gt(refused, 0);
    sample_encoder_free(encoder);
    sample_decoder_free(decoder);
    buffer_free(&plain);
    buffer_free(&coded);
    buffer_free(&decoded);
}
