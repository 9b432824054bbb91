#include <dwarf.h>

#include "convert/unwind/cfi/expression.h"
#include "tests/unit/convert/made_up_walk.h"
#include "tests/unit/test.h"

#define BYTES(...)                                                                                 \
    ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define WORDS(...)                                                                                 \
    ((struct bytes){(const uint8_t *)(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})})

enum { RBX = 3, RDI = 5, RBP = 6, RSP = 7, RIP = 16, X29 = 29, X30 = 30, ARM_SP = 31, ARM_PC = 32 };
/* Functions of 0x100 bytes. */
enum { LEAF = 0x1100, MIDDLE = 0x1200, OUTER = 0x1300, ROOT = 0x1400, NO_TABLE = 0x1500 };

/* Appends a CIE with the machine's rules for a function's entry, and an FDE. */
static void add_function(struct buffer *table, uint32_t machine, bool is_signal, uint64_t start,
                         struct bytes instructions)
{
    struct bytes rules = machine == EM_X86_64
                             ? BYTES(RIP, 0, DW_CFA_def_cfa, RSP, 8, DW_CFA_offset + RIP, 1)
                             : BYTES(X30, 0, DW_CFA_def_cfa, ARM_SP, 0);
    size_t cie = table->size;

    buffer_put_u32(table, (uint32_t)(10 + rules.size));
    buffer_put_u32(table, 0);
    buffer_put(table, (uint8_t[]){1, 'z', is_signal ? 'S' : 'B', 0, 1, 0x78}, 6);
    buffer_put(table, rules.data, rules.size);
    buffer_put_u32(table, (uint32_t)(21 + instructions.size));
    buffer_put_u32(table, (uint32_t)(table->size - cie));
    buffer_put_u64(table, start);
    buffer_put_u64(table, 0x100);
    buffer_put_u8(table, 0);
    buffer_put(table, instructions.data, instructions.size);
}

static void add_x86(struct buffer *table, uint64_t start, struct bytes instructions)
{
    add_function(table, EM_X86_64, false, start, instructions);
}

/* Adds ROOT to the table, and frees it. `expected` is the frames' addresses. */
static void assert_walk(uint32_t machine, struct buffer *table, const uint64_t *registers,
                        struct bytes stack, const char *expected, enum stack_cut cut)
{
    struct buffer text = {0};

    add_function(table, machine, false, ROOT,
                 BYTES(DW_CFA_undefined, machine == EM_X86_64 ? RIP : X30));

    struct unwound out =
        made_up_walk(machine, (struct image_section){buffer_bytes(table)}, registers, stack);

    array_each (location, &out.locations)
        buffer_printf(&text, "%s%x", text.size ? " " : "", *location);
    ck_assert_str_eq(buffer_string(&text), expected);
    ck_assert_int_eq(out.cut, cut);
    buffer_free(&text);
    buffer_free(table);
    array_free(&out.locations);
    array_free(&out.stack_pointers);
}

TEST(frame_that_hangs_on_a_register_that_a_callee_saved_is_found)
{
    const uint64_t registers[REGISTER_COUNT] = {[RIP] = LEAF, [RBX] = 0xbad};
    struct buffer table = {0};

    add_x86(&table, LEAF, BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset + RBX, 2));
    add_x86(&table, MIDDLE, BYTES(DW_CFA_def_cfa, RBX, 8));
    assert_walk(EM_X86_64, &table, registers, WORDS(STACK_START + 24, MIDDLE + 9, 0, ROOT + 9),
                "1100 1208 1408", CUT_NONE);
}

TEST(register_that_was_popped_keeps_its_value)
{
    const uint64_t registers[REGISTER_COUNT] = {[RIP] = LEAF, [RBP] = STACK_START + 8};
    struct buffer table = {0};

    add_x86(&table, LEAF, BYTES(DW_CFA_offset + RBP, 2));
    add_x86(&table, MIDDLE, BYTES(DW_CFA_def_cfa, RBP, 16, DW_CFA_offset + RBP, 2));
    assert_walk(EM_X86_64, &table, registers, WORDS(MIDDLE + 9, 0, ROOT + 9), "1100 1208 1408",
                CUT_NONE);
}

TEST(return_address_may_be_in_a_register_as_in_vfork)
{
    const uint64_t registers[REGISTER_COUNT] = {[RIP] = LEAF, [RDI] = MIDDLE + 9};
    struct buffer table = {0};

    add_x86(&table, LEAF, BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_register, RIP, RDI));
    add_x86(&table, MIDDLE, BYTES(DW_CFA_nop));
    assert_walk(EM_X86_64, &table, registers, WORDS(ROOT + 9), "1100 1208 1408", CUT_NONE);
}

TEST(stack_is_cut_where_the_copy_ends_or_leaves_the_code)
{
    const uint64_t registers[REGISTER_COUNT] = {[RIP] = LEAF};
    struct buffer table = {0};

    add_x86(&table, LEAF, BYTES(DW_CFA_nop));
    assert_walk(EM_X86_64, &table, registers, WORDS(LEAF + 9), "1100 1108", CUT_COPY_TOO_SMALL);
    add_x86(&table, LEAF, BYTES(DW_CFA_nop));
    assert_walk(EM_X86_64, &table, registers, WORDS(0xbad0bad), "1100", CUT_BAD_FRAME);
}

TEST(rules_that_lead_in_a_circle_are_cut_at_once)
{
    const uint64_t registers[REGISTER_COUNT] = {[RIP] = LEAF + 8, [RBP] = STACK_START};
    struct buffer table = {0};

    add_x86(&table, LEAF, BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_same_value, RIP));
    assert_walk(EM_X86_64, &table, registers, WORDS(0), "1108", CUT_BAD_FRAME);
    add_x86(&table, LEAF, BYTES(DW_CFA_def_cfa, RBP, 16, DW_CFA_offset + RBP, 2));
    assert_walk(EM_X86_64, &table, registers, WORDS(STACK_START, LEAF + 9), "1108 1108",
                CUT_BAD_FRAME);
    add_function(&table, EM_X86_64, true, LEAF,
                 BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_same_value, RIP));
    assert_walk(EM_X86_64, &table, registers, WORDS(0), "1108", CUT_BAD_FRAME);
}

TEST(arm64_frame_is_found_by_its_record_after_code_without_a_table)
{
    const uint64_t registers[REGISTER_COUNT] = {[ARM_PC] = NO_TABLE, [X29] = STACK_START};
    const uint64_t signature = UINT64_C(0x2b) << 48;
    struct buffer table = {0};

    add_function(&table, EM_AARCH64, false, MIDDLE,
                 BYTES(DW_CFA_AARCH64_negate_ra_state, DW_CFA_def_cfa_offset, 32,
                       DW_CFA_offset + X29, 4, DW_CFA_offset + X30, 3));
    add_function(&table, EM_AARCH64, false, OUTER,
                 BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset + X30, 2));
    assert_walk(EM_AARCH64, &table, registers,
                WORDS(STACK_START + 32, MIDDLE + 4, 0, 0, 0, signature + OUTER + 4, 0, 0, ROOT + 4),
                "1500 1203 1303 1403", CUT_NONE);
}

TEST(arm64_resolver_whose_rules_omit_the_push_of_the_plt_has_its_true_callers)
{
    const uint64_t registers[REGISTER_COUNT] = {[ARM_PC] = LEAF + 8};
    struct buffer table = {0};

    add_function(&table, EM_AARCH64, false, LEAF,
                 BYTES(DW_CFA_advance_loc + 4, DW_CFA_offset_extended_sf, X30, 0x7f,
                       DW_CFA_advance_loc + 4, DW_CFA_def_cfa_offset, 16));
    add_function(&table, EM_AARCH64, false, MIDDLE,
                 BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset + X30, 1));
    assert_walk(EM_AARCH64, &table, registers, WORDS(0, 0, 0, MIDDLE + 4, 0, ROOT + 4),
                "1108 1203 1403", CUT_NONE);
}

TEST_EACH(walk_ends_whatever_the_table_holds, 20)
{
    uint64_t seed = (uint64_t)_i, registers[REGISTER_COUNT], stack[64];

    for (int round = 0; round < 200; round++) {
        uint32_t machine = round % 2 ? EM_X86_64 : EM_AARCH64;
        struct buffer table = {0};
        uint8_t instructions[6];

        for (size_t i = 0; i < COUNT_OF(stack); i++)
            registers[i % REGISTER_COUNT] = stack[i] =
                (random_below(&seed, 3) ? LEAF : STACK_START) + random_below(&seed, 32) * 8;
        for (size_t i = 0; i < sizeof instructions; i++)
            instructions[i] = (uint8_t)random_below(&seed, random_below(&seed, 4) ? 33 : 256);
        add_function(&table, machine, round % 3 == 0, LEAF,
                     (struct bytes){instructions, random_below(&seed, sizeof instructions + 1)});
        table.data[random_below(&seed, table.size)] ^= round % 5 ? 0 : random_u64(&seed);

        struct unwound out =
            made_up_walk(machine, (struct image_section){buffer_bytes(&table)}, registers,
                         (struct bytes){(uint8_t *)stack, sizeof stack});

        ck_assert_uint_le(out.locations.count, COUNT_OF(stack) + 2);
        array_free(&out.locations);
        array_free(&out.stack_pointers);
        buffer_free(&table);
    }
}

static const struct {
    uint8_t code[12]; /* after its length */
    enum outcome outcome;
    int64_t value;
} expressions[] = {
    {{3, DW_OP_breg7, 8, DW_OP_deref}, OUTCOME_DONE, 0x1234},
    {{5, DW_OP_bregx, RSP, 8, DW_OP_deref_size, 1}, OUTCOME_DONE, 0x34},
    {{4, DW_OP_const1s, 0xf8, DW_OP_lit1, DW_OP_shra}, OUTCOME_DONE, -4},
    {{5, DW_OP_const2u, 0, 0x80, DW_OP_plus_uconst, 1}, OUTCOME_DONE, 0x8001},
    {{4, DW_OP_consts, 0x7f, DW_OP_lit0, DW_OP_lt}, OUTCOME_DONE, 1},
    {{4, DW_OP_lit2, DW_OP_lit7, DW_OP_swap, DW_OP_minus}, OUTCOME_DONE, 5},
    {{6, DW_OP_lit1, DW_OP_lit2, DW_OP_lit9, DW_OP_rot, DW_OP_pick, 2}, OUTCOME_DONE, 9},
    {{6, DW_OP_lit3, DW_OP_dup, DW_OP_bra, 1, 0, DW_OP_neg}, OUTCOME_DONE, 3},
    {{3, DW_OP_breg7, 16, DW_OP_deref}, OUTCOME_BEYOND_COPY},
    {{2, DW_OP_breg3, 0}, OUTCOME_UNKNOWN_REGISTER},
    {{3, DW_OP_skip, 0xfd, 0xff}, OUTCOME_MALFORMED},
    {{4, DW_OP_lit0, DW_OP_skip, 0xfc, 0xff}, OUTCOME_MALFORMED},
    {{3, DW_OP_lit1, DW_OP_lit0, DW_OP_div}, OUTCOME_MALFORMED},
    {{2, DW_OP_lit1, DW_OP_plus}, OUTCOME_MALFORMED},
    {{100, DW_OP_lit1}, OUTCOME_MALFORMED},
};

TEST_EACH(expression_gives_its_value_or_says_why_not, COUNT_OF(expressions))
{
    struct frame_state state = {
        .machine = machine_by_id(EM_X86_64),
        .values = {[RSP] = STACK_START},
        .known = register_bit(RSP),
        .stack = WORDS(0, 0x1234),
        .stack_address = STACK_START,
    };
    struct bytes code = {expressions[_i].code, sizeof expressions[_i].code};
    uint64_t value = 0;

    ck_assert_int_eq(expression_evaluate(code, 0, &state, NULL, &value), expressions[_i].outcome);
    if (expressions[_i].outcome == OUTCOME_DONE)
        ck_assert_int_eq((int64_t)value, expressions[_i].value);
}
