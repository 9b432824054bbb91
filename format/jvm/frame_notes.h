/*
 * What the JVMTI agent tells conv about the frames of one piece of HotSpot's code. It travels as
 * the notes of a JITDUMP_SCOPES record. Tapes hold it, so it may only grow at its end.
 */
#pragma once

#include <stdint.h>

enum jvm_code_kind {
    JVM_COMPILED_METHOD = 1,
    JVM_STUB,
    JVM_METHOD_ENTRY, /* a piece of the interpreter that makes a method's frame */
    JVM_BYTECODE,     /* any other piece of it, which starts within such a frame */
};

#define JVM_NO_OFFSET UINT32_MAX

/* Offsets count from the start of the code. */
struct jvm_frame_notes {
    uint32_t kind;
    uint32_t frame_bytes; /* with the return address; 0 if the JVM gives no fixed size */
    uint32_t entry;       /* for callers that know their callee */

    /* The rest is for compiled methods. */
    uint32_t frame_complete;    /* where the prologue ends */
    uint32_t stubs;             /* where the method's own stubs begin */
    uint32_t deopt_handlers[2]; /* one of these is the return address of a deoptimised frame */
    uint32_t original_pc_slot;  /* which keeps the true one this far above its sp */
};
