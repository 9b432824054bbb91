#include "convert/runtime/jvm/frame_tracker.h"

enum { WORD_BYTES = 8, STACK_ALIGNMENT = 16 };

/* A value's symbol is its number plus 1. Those of unknown stack addresses follow. */
enum { SYMBOL_FIRST_SP = FRAME_VALUE_COUNT + 1, SYMBOL_FRAME, SYMBOL_LATER_SPS };

/* rbx, rsp, rbp and r12 to r15, as C code has it. A stub calls nothing else. */
enum { KEPT_ACROSS_CALLS = 0xf038 };

static struct symbolic value(enum frame_value which, int32_t offset)
{
    return (struct symbolic){which + 1, offset};
}

static struct symbolic plus(struct symbolic base, int32_t offset)
{
    bool is_known = base.symbol && !__builtin_add_overflow(base.offset, offset, &base.offset);

    return is_known ? base : (struct symbolic){0};
}

static bool same(struct symbolic a, struct symbolic b)
{
    return a.symbol == b.symbol && a.offset == b.offset;
}

static struct symbolic load(const struct frame_tracker *tracker, struct symbolic address)
{
    for (size_t i = 0; i < tracker->slot_count; i++)
        if (same(tracker->slots[i].address, address))
            return tracker->slots[i].value;
    return (struct symbolic){0};
}

static void remove_slot(struct frame_tracker *tracker, size_t index)
{
    memmove(&tracker->slots[index], &tracker->slots[index + 1],
            (--tracker->slot_count - index) * sizeof *tracker->slots);
}

/* Stubs replace their return address with another in the same caller, so that slot stays. */
static void store(struct frame_tracker *tracker, struct symbolic address, struct symbolic stored)
{
    if (!stored.symbol && same(load(tracker, address), value(VALUE_RETURN_ADDRESS, 0)) &&
        same(address, value(VALUE_CALLER_SP, -WORD_BYTES)))
        return;
    for (size_t i = tracker->slot_count; i--;)
        if (same(tracker->slots[i].address, address))
            remove_slot(tracker, i);
    if (address.symbol && stored.symbol && tracker->slot_count < MAX_TRACKED_SLOTS)
        tracker->slots[tracker->slot_count++] = (struct tracked_slot){address, stored};
}

struct frame_tracker frame_tracker_called(void)
{
    struct frame_tracker tracker = {0};

    tracker.registers[X86_RSP] = value(VALUE_CALLER_SP, -WORD_BYTES);
    tracker.registers[X86_RBP] = value(VALUE_CALLER_FP, 0);
    store(&tracker, tracker.registers[X86_RSP], value(VALUE_RETURN_ADDRESS, 0));
    return tracker;
}

struct frame_tracker frame_tracker_jumped_to(void)
{
    struct frame_tracker tracker = frame_tracker_called();

    tracker.registers[X86_RSP] = value(VALUE_CALLER_SP, 0);
    tracker.caller_sp_is_aligned = true;
    return tracker;
}

struct frame_tracker frame_tracker_in_compiled_frame(uint32_t frame_bytes)
{
    struct frame_tracker tracker = frame_tracker_called();

    store(&tracker, value(VALUE_CALLER_SP, -2 * WORD_BYTES), value(VALUE_CALLER_FP, 0));
    tracker.registers[X86_RSP] = value(VALUE_CALLER_SP, -(int32_t)MIN(frame_bytes, INT32_MAX));
    tracker.registers[X86_RBP] = (struct symbolic){0};
    return tracker;
}

struct frame_tracker frame_tracker_called_by_interpreter(void)
{
    struct frame_tracker tracker = {0};

    tracker.registers[X86_RSP] = (struct symbolic){SYMBOL_FIRST_SP};
    tracker.registers[X86_RBP] = value(VALUE_CALLER_FP, 0);
    tracker.registers[X86_R13] = value(VALUE_CALLER_SP, 0);
    tracker.registers[X86_RBX] = value(VALUE_METHOD, 0);
    store(&tracker, tracker.registers[X86_RSP], value(VALUE_RETURN_ADDRESS, 0));
    return tracker;
}

struct frame_tracker frame_tracker_in_interpreted_frame(void)
{
    struct frame_tracker tracker = {0};
    struct symbolic frame = {SYMBOL_FRAME};

    tracker.registers[X86_RSP] = (struct symbolic){SYMBOL_FIRST_SP};
    tracker.registers[X86_RBP] = frame;
    store(&tracker, plus(frame, WORD_BYTES), value(VALUE_RETURN_ADDRESS, 0));
    store(&tracker, frame, value(VALUE_CALLER_FP, 0));
    store(&tracker, plus(frame, INTERPRETED_CALLER_SP), value(VALUE_CALLER_SP, 0));
    store(&tracker, plus(frame, INTERPRETED_METHOD), value(VALUE_METHOD, 0));
    return tracker;
}

/* In a loop, the symbol may still stand for the sp of the round before. */
static void give_sp_new_symbol(struct frame_tracker *tracker, uint32_t number)
{
    uint32_t symbol = SYMBOL_LATER_SPS + number;

    for (size_t i = 0; i < X86_REGISTER_COUNT; i++)
        if (tracker->registers[i].symbol == symbol)
            tracker->registers[i] = (struct symbolic){0};
    for (size_t i = tracker->slot_count; i--;)
        if (tracker->slots[i].address.symbol == symbol || tracker->slots[i].value.symbol == symbol)
            remove_slot(tracker, i);
    tracker->registers[X86_RSP] = (struct symbolic){symbol};
}

static void set_register(struct frame_tracker *tracker, unsigned number, struct symbolic to,
                         uint32_t at)
{
    if (number == X86_NO_REGISTER)
        return;

    struct symbolic before = tracker->registers[number];

    tracker->registers[number] = to;
    if (number != X86_RSP)
        return;
    if (!to.symbol)
        give_sp_new_symbol(tracker, 2 * at);
    /* What was popped is gone. */
    if (before.symbol != to.symbol || before.offset < to.offset)
        for (size_t i = tracker->slot_count; i--;)
            if (tracker->slots[i].address.symbol == to.symbol &&
                tracker->slots[i].address.offset < to.offset)
                remove_slot(tracker, i);
}

static void pop(struct frame_tracker *tracker, unsigned number, uint32_t at)
{
    struct symbolic sp = tracker->registers[X86_RSP], popped = load(tracker, sp);

    set_register(tracker, X86_RSP, plus(sp, WORD_BYTES), at);
    set_register(tracker, number, popped, at);
}

static void forget_registers(struct frame_tracker *tracker, unsigned bits, uint32_t at)
{
    for (; bits; bits &= bits - 1)
        set_register(tracker, (unsigned)__builtin_ctz(bits), (struct symbolic){0}, at);
}

static struct symbolic aligned_sp(const struct frame_tracker *tracker, int32_t mask)
{
    struct symbolic sp = tracker->registers[X86_RSP];

    if (tracker->caller_sp_is_aligned && mask == -STACK_ALIGNMENT &&
        sp.symbol == value(VALUE_CALLER_SP, 0).symbol)
        return (struct symbolic){sp.symbol, sp.offset & mask};
    return (struct symbolic){0};
}

void frame_tracker_run(struct frame_tracker *tracker, const struct x86_instruction *instruction,
                       uint32_t at)
{
    struct symbolic *registers = tracker->registers;
    unsigned number = instruction->operand;
    struct symbolic operand =
        number < X86_REGISTER_COUNT ? registers[number] : (struct symbolic){0};
    struct symbolic address = plus(registers[instruction->base], instruction->offset);

    switch (instruction->effect) {
    case X86_PUSH:
        set_register(tracker, X86_RSP, plus(registers[X86_RSP], -WORD_BYTES), at);
        store(tracker, registers[X86_RSP], operand);
        break;
    case X86_POP:
        pop(tracker, number, at);
        break;
    case X86_LEAVE:
        set_register(tracker, X86_RSP, registers[X86_RBP], at);
        pop(tracker, X86_RBP, at);
        break;
    case X86_ADDRESS:
        set_register(tracker, number, address, at);
        break;
    case X86_LOAD:
        set_register(tracker, number, load(tracker, address), at);
        break;
    case X86_STORE:
        store(tracker, address, operand);
        break;
    case X86_ALIGN:
        set_register(tracker, X86_RSP, aligned_sp(tracker, instruction->offset), at);
        break;
    case X86_CALL:
        forget_registers(tracker, (uint16_t)~KEPT_ACROSS_CALLS, at);
        break;
    default:
        forget_registers(tracker, instruction->written, at);
    }
}

bool frame_tracker_meet(struct frame_tracker *tracker, const struct frame_tracker *other,
                        uint32_t at)
{
    bool changed = false;

    for (size_t i = tracker->slot_count; i--;)
        if (!same(load(other, tracker->slots[i].address), tracker->slots[i].value)) {
            remove_slot(tracker, i);
            changed = true;
        }
    for (size_t i = 0; i < X86_REGISTER_COUNT; i++) {
        struct symbolic own = tracker->registers[i];

        if (!own.symbol || same(own, other->registers[i]))
            continue;
        if (i == X86_RSP)
            give_sp_new_symbol(tracker, 2 * at + 1);
        else
            tracker->registers[i] = (struct symbolic){0};
        changed |= !same(own, tracker->registers[i]);
    }
    return changed;
}

static bool distance(struct symbolic from, struct symbolic to, int32_t *bytes)
{
    return from.symbol == to.symbol && !__builtin_sub_overflow(to.offset, from.offset, bytes);
}

/* Memory comes first, as an instruction that this code does not know may have changed a register.
 */
static struct value_place place_by(const struct frame_tracker *tracker, unsigned number,
                                   enum frame_value which)
{
    struct symbolic wanted = value(which, 0);
    struct value_place sum = {PLACE_REGISTER, (uint16_t)number}, slot = {PLACE_MEMORY, sum.base};
    bool is_sum = distance(tracker->registers[number], wanted, &sum.offset);

    for (size_t i = 0; i < tracker->slot_count && !(is_sum && which == VALUE_CALLER_SP); i++)
        if (distance(tracker->slots[i].value, wanted, &slot.addend) &&
            distance(tracker->registers[number], tracker->slots[i].address, &slot.offset))
            return slot;
    return is_sum ? sum : (struct value_place){PLACE_NONE};
}

/* For code that aligns its stack, and keeps the old sp only in memory. */
static struct value_place place_by_caller_sp(const struct frame_tracker *tracker,
                                             enum frame_value which)
{
    struct value_place place = {PLACE_BY_CALLER_SP};

    for (size_t i = 0; i < tracker->slot_count && which != VALUE_CALLER_SP; i++)
        if (same(tracker->slots[i].value, value(which, 0)) &&
            distance(value(VALUE_CALLER_SP, 0), tracker->slots[i].address, &place.offset))
            return place;
    return (struct value_place){PLACE_NONE};
}

struct frame_places frame_tracker_places(const struct frame_tracker *tracker)
{
    /* Only the first two are known in a frame that has made a call. */
    static const uint8_t best_first[] = {X86_RSP, X86_RBP, X86_R13, X86_RBX, X86_RAX, 1,  2,  6,
                                         7,       8,       9,       10,      11,      12, 14, 15};
    struct frame_places places = {0};

    for (enum frame_value which = 0; which < FRAME_VALUE_COUNT; which++) {
        for (size_t i = 0; i < COUNT_OF(best_first) && !places.of[which].kind; i++)
            if (tracker->registers[best_first[i]].symbol)
                places.of[which] = place_by(tracker, best_first[i], which);
        if (!places.of[which].kind)
            places.of[which] = place_by_caller_sp(tracker, which);
    }
    return places;
}
