/* Kernel chains whose entry is the first byte of one function, and just past the end of another. */
#include "tests/unit/convert/converted.h"
#include "tests/unit/test.h"

#define TEXT 0xffffffff81000000
enum { BEFORE = 0, AFTER = 0x40, CALLEE = 0x80, HANDLER = 0xc0, BYTES = 0x40 };

static const struct {
    const char *callee;
    uint64_t entry;
    const char *caller;
    uint64_t site;
} chains[] = {
    {"do_exit", AFTER, "before", AFTER - 1},
    {"common_interrupt", AFTER, "before", AFTER - 1},
    {"el1h_64_irq_handler", AFTER, "before", AFTER - 1},
    {"asm_common_interrupt", AFTER, "after", AFTER},
    {"asm_sysvec_apic_timer_interrupt", AFTER, "after", AFTER},
    {"asm_exc_page_fault", AFTER + 8, "after", AFTER + 8},
    {"apic_timer_interrupt", AFTER, "after", AFTER},
    {"el1h_64_irq", AFTER, "after", AFTER},
    {"__x86_indirect_thunk_r11", AFTER, "after", AFTER},
    {"__x86_indirect_thunk_r11", AFTER + 8, "after", AFTER + 7},
    {"srso_return_thunk", AFTER, "after", AFTER},
    {"srso_safe_ret", AFTER, "after", AFTER},
};

static void assert_root(const struct converted *converted, size_t sample, const char *name,
                        uint64_t address)
{
    const struct profile *profile = &converted->profile;
    const struct profile_stack *node =
        &profile->stacks.items[converted->samples.items[sample].stack];

    while (node->caller)
        node = &profile->stacks.items[node->caller];

    const struct profile_frame *frame = &profile->frames.items[node->frame];

    ck_assert_str_eq(profile->functions.items[frame->function].name, name);
    ck_assert_uint_eq(frame->address, address);
}

TEST_EACH(only_a_return_address_is_named_by_the_byte_before_it, COUNT_OF(chains))
{
    struct bundle_symbol symbols[] = {
        {TEXT + BEFORE, BYTES, "before", ""},
        {TEXT + AFTER, BYTES, "after", ""},
        {TEXT + CALLEE, BYTES, (char *)chains[_i].callee, ""},
        {TEXT + HANDLER, BYTES, "handler", ""},
    };
    const uint64_t chain[] = {TEXT + HANDLER, TEXT + CALLEE + 8, TEXT + chains[_i].entry};
    const uint64_t plain_call[] = {TEXT + HANDLER, TEXT + chains[_i].entry};
    struct made_tape tape;
    struct buffer samples = {0};

    made_tape_init(&tape, CALL_GRAPH_FP);
    made_tape_header(&tape);
    made_tape_bundle(&tape, &(struct tape_bundle){.kernel_symbols = {symbols, COUNT_OF(symbols)}});
    made_sample(&samples, (struct record_origin){0, 10}, PERF_RECORD_MISC_KERNEL, chain, 3,
                CALL_GRAPH_FP);
    made_sample(&samples, (struct record_origin){0, 20}, PERF_RECORD_MISC_KERNEL, chain + 1, 2,
                CALL_GRAPH_FP);
    made_sample(&samples, (struct record_origin){0, 30}, PERF_RECORD_MISC_KERNEL, plain_call, 2,
                CALL_GRAPH_FP);
    made_tape_records(&tape, TAPE_SAMPLES, &samples);
    made_tape_close(&tape, 40);
    buffer_free(&samples);

    struct converted converted = convert_made(&tape);

    ck_assert_uint_eq(converted.samples.count, 3);
    assert_root(&converted, 0, chains[_i].caller, TEXT + chains[_i].site);
    assert_root(&converted, 1, chains[_i].caller, TEXT + chains[_i].site);
    assert_root(&converted, 2, chains[_i].entry == AFTER ? "before" : "after",
                TEXT + chains[_i].entry - 1);
    converted_free(&converted);
}
