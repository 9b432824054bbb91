#include "convert/runtime/jvm/hotspot_step.h"

#include <elf.h>

#include "convert/runtime/jvm/hotspot_code.h"

enum { WORD_BYTES = 8 };

/* For each enum x86_register. */
static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

#define IN_REGISTER(number, offset)                                                                \
    {                                                                                              \
        PLACE_REGISTER, number, offset                                                             \
    }
#define AT(number, offset)                                                                         \
    {                                                                                              \
        PLACE_MEMORY, number, offset                                                               \
    }

static const struct frame_places without_frame = {
    {AT(X86_RSP, 0), IN_REGISTER(X86_RBP, 0), IN_REGISTER(X86_RSP, WORD_BYTES)}};
static const struct frame_places interpreted_frame = {{AT(X86_RBP, WORD_BYTES), AT(X86_RBP, 0),
                                                       AT(X86_RBP, INTERPRETED_CALLER_SP),
                                                       AT(X86_RBP, INTERPRETED_METHOD)}};

bool hotspot_can_step(const struct jit_code *code, const struct machine *machine)
{
    return machine && machine->id == EM_X86_64 && hotspot_code_notes(code).kind;
}

/* `*slot` is where the value lay in the stack, or 0. */
static enum outcome read_place(const struct frame_state *frame, struct value_place place,
                               uint64_t *value, uint64_t *slot)
{
    enum outcome outcome =
        place.kind != PLACE_REGISTER && place.kind != PLACE_MEMORY
            ? OUTCOME_MALFORMED
            : frame_register(frame, dwarf_numbers[place.base], place.offset, value);

    *slot = outcome == OUTCOME_DONE && place.kind == PLACE_MEMORY ? *value : 0;
    if (!*slot)
        return outcome;
    outcome = frame_read(frame, *slot, value);
    *value += (uint64_t)place.addend;
    return outcome;
}

/* 0 if it cannot be had. */
static uint64_t word_in(const struct frame_state *frame, struct value_place place)
{
    uint64_t value = 0;

    return read_place(frame, place, &value, &(uint64_t){0}) == OUTCOME_DONE ? value : 0;
}

static bool fail_step(struct runtime_step *step, enum outcome outcome)
{
    step->cut = outcome == OUTCOME_BEYOND_COPY ? CUT_NONE : CUT_RUNTIME_FRAME;
    return false;
}

static bool is_interpreter(uint32_t kind)
{
    return kind == JVM_METHOD_ENTRY || kind == JVM_BYTECODE;
}

/* The bytecode pointer is in r13 while the interpreter runs, and is saved before each call. */
static uint64_t find_bytecode(const struct runtime_step *step, const struct jit_method *method)
{
    static const struct value_place places[] = {
        IN_REGISTER(X86_R13, 0), AT(X86_RBP, INTERPRETED_PC), AT(X86_RBP, INTERPRETED_PC_IN_JDK_8)};

    for (size_t i = step->interrupted ? 0 : 1; i < COUNT_OF(places); i++) {
        uint64_t address = word_in(&step->stepper->frame, places[i]);

        if (address - method->bytecodes < method->bytecode_size)
            return address;
    }
    return 0;
}

/*
 * A frame that is gone, or is not there yet and has no name, counts for its caller. One whose
 * method is not known, or whose bytecodes are not that method's, keeps the interpreter's name.
 */
static void name_interpreted(struct runtime_step *step, struct value_place place, uint32_t kind)
{
    struct code_finder *finder = step->finder;
    uint64_t handle = word_in(&step->stepper->frame, place);
    const struct jit_code *code = handle ? finder->find(finder, handle)->code : NULL;

    if (place.kind == PLACE_NONE || (place.kind == PLACE_REGISTER && !handle))
        step->location = NO_LOCATION;
    if (!code || !code->method)
        return;

    const struct jit_method *method = code->method;
    uint64_t address = kind == JVM_BYTECODE ? find_bytecode(step, method) : 0;

    if (!address && kind == JVM_BYTECODE && method->bytecode_size)
        return;
    /* If the mask dropped r13, the saved pointer is that of some earlier line. */
    if (address && step->interrupted &&
        (step->stepper->frame.dropped & register_bit(dwarf_numbers[X86_R13])))
        address = handle;
    step->location = finder->locate(finder, code, address ?: method->bytecodes ?: handle);
}

/* A frame that is to be deoptimised returns to a handler, and keeps its own pc in a slot. */
static uint64_t undo_deoptimisation(struct runtime_step *step, const struct jvm_frame_notes *notes,
                                    uint64_t offset)
{
    const struct jit_code *code = step->code;

    if (offset != notes->deopt_handlers[0] && offset != notes->deopt_handlers[1])
        return offset;

    uint64_t pc = word_in(&step->stepper->frame,
                          (struct value_place)AT(X86_RSP, (int32_t)notes->original_pc_slot));

    if (pc - 1 - code->start < code->size)
        step->location = step->finder->locate(step->finder, code, pc - 1);
    return pc - code->start;
}

/* NULL if the code cannot have been left there. */
static const struct frame_places *find_places(struct runtime_step *step,
                                              const struct jvm_frame_notes *notes)
{
    const struct frame_state *frame = &step->stepper->frame;
    const struct jit_code *code = step->code;
    uint64_t offset = frame->values[frame->machine->pc] - code->start;

    if (notes->kind == JVM_STUB && hotspot_code_is_trampolines(code))
        return step->interrupted ? &without_frame : NULL;

    const struct frame_map *map = hotspot_code_frames(code);

    if (step->interrupted)
        return frame_map_before(map, offset);
    if (notes->kind == JVM_COMPILED_METHOD)
        offset = undo_deoptimisation(step, notes, offset);

    const struct frame_places *places = frame_map_in_call(map, offset);

    /* The interpreter pushes its return addresses, and a poll is left through a signal. */
    if (!places && notes->kind == JVM_BYTECODE)
        return &interpreted_frame;
    return places ?: hotspot_code_place_at(code, offset) ? frame_map_before(map, offset) : NULL;
}

/* Between a method's call and its interpreted callee lies a stub of the same method. */
static bool is_glue(const struct runtime_step *step, const struct jvm_frame_notes *notes,
                    const struct frame_places *places)
{
    const struct frame_state *frame = &step->stepper->frame;

    return notes->kind == JVM_COMPILED_METHOD && step->interrupted &&
           frame->values[frame->machine->pc] - step->code->start >= notes->stubs &&
           !memcmp(places, &without_frame, sizeof *places);
}

struct caller {
    uint64_t pc, sp, fp;
    uint64_t pc_slot, fp_slot;
    enum outcome fp_outcome;
};

static enum outcome read_value(const struct frame_state *frame, const struct frame_places *places,
                               enum frame_value which, uint64_t *value, uint64_t *slot)
{
    struct value_place place = places->of[which];

    if (place.kind != PLACE_BY_CALLER_SP)
        return read_place(frame, place, value, slot);

    enum outcome outcome = read_place(frame, places->of[VALUE_CALLER_SP], value, slot);

    *slot = *value + (uint64_t)place.offset;
    return outcome ?: frame_read(frame, *slot, value);
}

static bool find_caller(struct runtime_step *step, const struct frame_places *places, uint32_t kind,
                        struct caller *caller)
{
    const struct frame_state *frame = &step->stepper->frame;
    struct code_finder *finder = step->finder;
    uint64_t sp = frame->values[frame->machine->sp];
    enum outcome outcome =
        read_value(frame, places, VALUE_RETURN_ADDRESS, &caller->pc, &caller->pc_slot);

    if (outcome != OUTCOME_DONE)
        return fail_step(step, outcome);

    const struct code_site *site = finder->find(finder, caller->pc);

    if (site->code && site->code->start == caller->pc && hotspot_code_thaws_callers(site->code)) {
        step->cut = CUT_CALLERS_ON_HEAP;
        return false;
    }
    /* Only stubs are called from C. */
    if (site->kind == SITE_UNMAPPED || (site->kind == SITE_IMAGE && kind != JVM_STUB))
        return fail_step(step, OUTCOME_MALFORMED);
    outcome = read_place(frame, places->of[VALUE_CALLER_SP], &caller->sp, &(uint64_t){0});
    /* An interpreted caller is found by its frame pointer alone. */
    if (outcome != OUTCOME_DONE && caller->pc_slot &&
        is_interpreter(hotspot_code_notes(site->code).kind))
        caller->sp = caller->pc_slot + WORD_BYTES;
    else if (outcome != OUTCOME_DONE)
        return fail_step(step, outcome);
    if (caller->sp < sp || (caller->sp == sp && !step->interrupted))
        return fail_step(step, OUTCOME_MALFORMED);
    caller->fp_outcome = read_value(frame, places, VALUE_CALLER_FP, &caller->fp, &caller->fp_slot);
    return true;
}

static void move_to(struct stepper *stepper, const struct caller *caller,
                    struct value_place fp_place)
{
    struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;
    uint64_t fp_bit = register_bit(machine->fp);

    frame->values[machine->pc] = caller->pc;
    frame->values[machine->sp] = caller->sp;
    frame->values[machine->fp] = caller->fp;
    frame->known = register_bit(machine->pc) | register_bit(machine->sp) |
                   (caller->fp_outcome == OUTCOME_DONE ? fp_bit : 0);
    frame->dropped = caller->fp_outcome == OUTCOME_MASKED ? fp_bit : 0;
    stepper->return_slot = caller->pc_slot;
    if (fp_place.kind != PLACE_REGISTER || fp_place.base != X86_RBP)
        stepper->fp_slot = caller->fp_slot ?: FP_UNTRACED;
}

bool hotspot_step(struct runtime_step *step)
{
    struct jvm_frame_notes notes = hotspot_code_notes(step->code);
    const struct frame_places *places = find_places(step, &notes);
    struct caller caller = {0};

    if (!places) {
        step->location = step->interrupted ? step->location : NO_LOCATION;
        return fail_step(step, OUTCOME_MALFORMED);
    }
    if (is_interpreter(notes.kind))
        name_interpreted(step, places->of[VALUE_METHOD], notes.kind);
    if (!find_caller(step, places, notes.kind, &caller))
        return false;
    if (is_glue(step, &notes, places))
        step->location = NO_LOCATION;
    move_to(step->stepper, &caller, places->of[VALUE_CALLER_FP]);
    return true;
}
