/*
 * Follows the four values that lead out of a frame, as instructions move them between registers and
 * the stack. Each is a symbol, and so is each value of sp that cannot be computed.
 */
#pragma once

#include "convert/runtime/jvm/x86_instruction.h"

enum frame_value {
    VALUE_RETURN_ADDRESS,
    VALUE_CALLER_FP,
    VALUE_CALLER_SP,
    VALUE_METHOD, /* of an interpreted frame */
    FRAME_VALUE_COUNT,
};

enum place_kind {
    PLACE_NONE,
    PLACE_REGISTER,
    PLACE_MEMORY,
    PLACE_BY_CALLER_SP, /* as PLACE_MEMORY, with the caller's sp for the register */
};

/* A register plus the offset, or the word at that address plus the addend. It has no padding. */
struct value_place {
    uint16_t kind; /* enum place_kind */
    uint16_t base; /* enum x86_register */
    int32_t offset, addend;
};

struct frame_places {
    struct value_place of[FRAME_VALUE_COUNT];
};

struct symbolic {
    uint32_t symbol; /* 0 if nothing is known */
    int32_t offset;
};

enum { MAX_TRACKED_SLOTS = 10 };

struct frame_tracker {
    struct symbolic registers[X86_REGISTER_COUNT];
    struct tracked_slot {
        struct symbolic address, value;
    } slots[MAX_TRACKED_SLOTS];
    uint32_t slot_count;
    bool caller_sp_is_aligned; /* to 16 bytes */
};

/* Just after a call. */
struct frame_tracker frame_tracker_called(void);
/* After a jump from a compiled frame, to code that then pushes a return address itself. */
struct frame_tracker frame_tracker_jumped_to(void);
/* In the body of a compiled method. */
struct frame_tracker frame_tracker_in_compiled_frame(uint32_t frame_bytes);
/* By the interpreter's convention: r13 has the caller's sp, and rbx the method. */
struct frame_tracker frame_tracker_called_by_interpreter(void);
struct frame_tracker frame_tracker_in_interpreted_frame(void);

/* Where an interpreted frame keeps these, in bytes from rbp. JDK 8 has no mirror before its pc. */
enum {
    INTERPRETED_CALLER_SP = -8,
    INTERPRETED_METHOD = -24,
    INTERPRETED_PC_IN_JDK_8 = -56,
    INTERPRETED_PC = -64,
};

/* `at` is the instruction's offset in its code. A call is taken to have returned. */
void frame_tracker_run(struct frame_tracker *tracker, const struct x86_instruction *instruction,
                       uint32_t at);
/* Keeps in `tracker` what also holds in `other`. Returns whether it changed. */
bool frame_tracker_meet(struct frame_tracker *tracker, const struct frame_tracker *other,
                        uint32_t at);

struct frame_places frame_tracker_places(const struct frame_tracker *tracker);
