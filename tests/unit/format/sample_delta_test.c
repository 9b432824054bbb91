#include <elf.h>

#include "format/sample_delta.h"
#include "tests/unit/test.h"

enum { STACK_ID = 7, FLAT_ID = 8, THREADS = 40, MEMORY_WORDS = 12000, MAX_STACK_WORDS = 8170 };

static struct sample_encoder *new_encoder(void)
{
    uint64_t id = STACK_ID;
    struct tape_event event = {
        .sample_type = TAPE_SAMPLE_ID | PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC,
        .sample_regs_user = 1 << 6 | 1 << 7 | 1 << 8,
        .ids = {&id, 1},
    };
    struct tape_header header = {.machine = EM_X86_64, .events = {&event, 1}};
    struct sample_encoder *encoder = sample_encoder_new();

    sample_encoder_learn(encoder, &header);
    return encoder;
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

static void put_random_records(struct buffer *out, uint64_t *memory, uint64_t *seed)
{
    for (int i = 0; i < 60; i++) {
        size_t top = random_below(seed, MEMORY_WORDS);
        size_t wanted = random_below(seed, 3) ? random_below(seed, 300) : MAX_STACK_WORDS;

        for (uint64_t changes = random_below(seed, 2000); changes; changes--)
            memory[random_below(seed, MEMORY_WORDS)] = random_u64(seed);
        if (!random_below(seed, 10)) {
            buffer_put(out, &(struct perf_event_header){PERF_RECORD_SWITCH, 0, 16}, 8);
            buffer_put_u64(out, random_u64(seed));
        }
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
    struct sample_encoder *encoder = new_encoder();
    struct sample_decoder *decoder = sample_decoder_new();
    struct buffer plain = {0}, coded = {0}, decoded = {0};

    for (int chunk = 0; chunk < 4; chunk++) {
        plain.size = coded.size = 0;
        put_random_records(&plain, memory, &seed);
        sample_encoder_start_chunk(encoder);
        sample_encoder_put(encoder, buffer_bytes(&plain), &coded);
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
    struct sample_encoder *encoder = new_encoder();
    struct buffer plain = {0}, coded = {0};

    for (size_t i = 0; i < COUNT_OF(memory); i++)
        memory[i] = random_u64(&seed);
    for (size_t top = 10, pass = 0; pass < 2; top = 0, pass++) {
        plain.size = coded.size = 0;
        put_sample(&plain, &(struct made_sample){STACK_ID, 5, 0xf000 + top * 8, 1, memory + top,
                                                 COUNT_OF(memory) - top});
        sample_encoder_put(encoder, buffer_bytes(&plain), &coded);
    }
    /* Header, place, nine words of head, one of tail, and one run of ten. */
    ck_assert_uint_eq(coded.size, 8 + 8 + 72 + 8 + 4 + 80);
    sample_encoder_free(encoder);
    buffer_free(&plain);
    buffer_free(&coded);
}

TEST(changed_bytes_are_refused_or_give_records_of_legal_size)
{
    uint64_t seed = 2, stack[] = {1, 2, 0, 0, 0, 0, 0, 3};
    struct sample_encoder *encoder = new_encoder();
    struct sample_decoder *decoder = sample_decoder_new();
    struct buffer plain = {0}, coded = {0}, decoded = {0};
    unsigned refused = 0;

    put_sample(&plain, &(struct made_sample){STACK_ID, 5, 0xfff8, 1, stack, COUNT_OF(stack)});
    sample_encoder_put(encoder, buffer_bytes(&plain), &coded);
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
