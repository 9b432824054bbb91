#include "convert/unwind/cfi/expression.h"

#include <dwarf.h>

/* Real expressions have about ten operations, and no loop. */
enum { MAX_DEPTH = 32, MAX_OPERATIONS = 64 };

struct evaluation {
    const struct frame_state *state;
    struct cursor code; /* fails for whatever is malformed */
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    enum outcome outcome;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == MAX_DEPTH)
        evaluation->code.failed = true;
    else
        evaluation->stack[evaluation->depth++] =
            evaluation->state->machine->word_bytes == 8 ? value : (uint32_t)value;
}

static uint64_t peek(struct evaluation *evaluation, size_t below_top)
{
    if (below_top < evaluation->depth)
        return evaluation->stack[evaluation->depth - 1 - below_top];
    evaluation->code.failed = true;
    return 0;
}

static uint64_t pop(struct evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);

    evaluation->depth -= evaluation->depth > 0;
    return value;
}

static int64_t as_signed(const struct evaluation *evaluation, uint64_t value)
{
    return evaluation->state->machine->word_bytes == 8 ? (int64_t)value : (int32_t)value;
}

static void push_register(struct evaluation *evaluation, uint64_t number)
{
    int64_t offset = cursor_signed_varint(&evaluation->code);
    uint64_t value = 0;

    evaluation->outcome = frame_register(evaluation->state, number, offset, &value);
    push(evaluation, value);
}

static void dereference(struct evaluation *evaluation, unsigned size)
{
    uint64_t word;

    evaluation->outcome = frame_read(evaluation->state, pop(evaluation), &word);
    push(evaluation, size < 8 ? word & ~(UINT64_MAX << size * 8) : word);
}

static void jump_if(struct evaluation *evaluation, bool taken)
{
    int16_t distance = (int16_t)cursor_u16(&evaluation->code);

    if (taken)
        cursor_seek(&evaluation->code, evaluation->code.offset + (uint64_t)distance);
}

/* Puts the top entry below the `count` that are under it. */
static void sink(struct evaluation *evaluation, size_t count)
{
    uint64_t top = peek(evaluation, 0);

    peek(evaluation, count);
    if (evaluation->code.failed)
        return;

    uint64_t *lowest = &evaluation->stack[evaluation->depth - 1 - count];

    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t operation)
{
    uint64_t b = pop(evaluation), a = pop(evaluation);
    int64_t signed_a = as_signed(evaluation, a), signed_b = as_signed(evaluation, b);

    switch (operation) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        if (!signed_b)
            break;
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:
        if (!b)
            break;
        return a % b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    }
    evaluation->code.failed = true;
    return 0;
}

/* DW_OP_const1u to DW_OP_const8s: sizes double, and each comes unsigned and then signed. */
static uint64_t read_constant(struct cursor *code, uint8_t operation)
{
    unsigned variant = operation - DW_OP_const1u, size = 1U << variant / 2, spare = 64 - size * 8;
    uint64_t value = cursor_number(code, size);

    return variant % 2 ? (uint64_t)((int64_t)(value << spare) >> spare) : value;
}

static void perform(struct evaluation *evaluation, uint8_t operation)
{
    struct cursor *code = &evaluation->code;
    uint64_t top;

    switch (operation) {
    case DW_OP_nop:
        break;
    case DW_OP_lit0 ... DW_OP_lit31:
        push(evaluation, operation - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s:
        push(evaluation, read_constant(code, operation));
        break;
    case DW_OP_constu:
        push(evaluation, cursor_varint(code));
        break;
    case DW_OP_consts:
        push(evaluation, (uint64_t)cursor_signed_varint(code));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(evaluation, operation - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(evaluation, cursor_varint(code));
        break;
    case DW_OP_deref:
        dereference(evaluation, 8);
        break;
    case DW_OP_deref_size:
        dereference(evaluation, cursor_u8(code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(evaluation, peek(evaluation, operation == DW_OP_over));
        break;
    case DW_OP_pick:
        push(evaluation, peek(evaluation, cursor_u8(code)));
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(evaluation, operation == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_abs:
        top = pop(evaluation);
        push(evaluation, as_signed(evaluation, top) < 0 ? -top : top);
        break;
    case DW_OP_neg:
        push(evaluation, -pop(evaluation));
        break;
    case DW_OP_not:
        push(evaluation, ~pop(evaluation));
        break;
    case DW_OP_plus_uconst:
        push(evaluation, pop(evaluation) + cursor_varint(code));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        jump_if(evaluation, operation == DW_OP_skip || pop(evaluation));
        break;
    default:
        push(evaluation, combine(evaluation, operation));
    }
}

enum outcome expression_evaluate(struct bytes section, uint64_t offset,
                                 const struct frame_state *state, const uint64_t *cfa,
                                 uint64_t *result)
{
    struct cursor block = cursor_over(section);
    struct evaluation evaluation = {.state = state};

    cursor_seek(&block, offset);
    evaluation.code = cursor_over(cursor_bytes(&block, cursor_varint(&block)));
    if (cfa)
        push(&evaluation, *cfa);
    for (unsigned count = 0; cursor_left(&evaluation.code); count++) {
        if (count == MAX_OPERATIONS)
            return OUTCOME_MALFORMED;
        perform(&evaluation, cursor_u8(&evaluation.code));
        if (evaluation.outcome != OUTCOME_DONE && !evaluation.code.failed)
            return evaluation.outcome;
    }
    *result = pop(&evaluation);
    return block.failed || evaluation.code.failed ? OUTCOME_MALFORMED : OUTCOME_DONE;
}
