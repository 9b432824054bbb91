/*
 * The frames of an interpreter, which keeps them on the heap, as words. The BPF program includes
 * this too, so it has only constants. "Interpreted frames" in doc/tape-format.md specifies them.
 */
#pragma once

/* A frame has its top bit set. It is its code's id, above its place in that code. */
#define FRAME_BIT (1ULL << 63)
enum { FRAME_PLACE_BITS = 20, FRAME_PLACE_UNKNOWN = (1 << FRAME_PLACE_BITS) - 1 };

/*
 * Any other word but the first of these stands just above the frames that one native call runs.
 * One above WORD_CALL is an address in that call's own part of the stack.
 */
enum {
    WORD_UNREADABLE = 1, /* a frame whose code could not be read */
    WORD_CALL = 2,
};

enum { INTERPRETED_MAX_FRAMES = 1024, INTERPRETED_MAX_WORDS = 2 * INTERPRETED_MAX_FRAMES };

/* Who can read a description of code. Tapes hold these numbers. */
enum interpreter { INTERPRETER_CPYTHON = 1 };

/* A description of code starts with this. The rest is up to its interpreter. */
struct code_heading {
    unsigned long long id;
    unsigned int interpreter;
    unsigned int size; /* of the rest */
};

/*
 * What the BPF program writes to a sample ring, just before the sample that it belongs to: one of
 * these as a u32, and then a description, or the words from the leaf to the root.
 */
enum interpreter_message { MESSAGE_CODE = 1, MESSAGE_WHOLE_FRAMES, MESSAGE_CUT_FRAMES };

/* While code is in use, its description is sent again after 2 to this power of nanoseconds. */
enum { CODE_RESEND_SHIFT = 31 };
