/* Decodes x86-64 just far enough to follow the stack: lengths, branches and moves of whole words.
 */
#pragma once

#include "format/support/buffer.h"

/* As instructions number them. */
enum x86_register {
    X86_RAX,
    X86_RCX,
    X86_RDX,
    X86_RBX,
    X86_RSP,
    X86_RBP,
    X86_RSI,
    X86_RDI,
    X86_R11 = 11,
    X86_R13 = 13,
    X86_REGISTER_COUNT = 16,
    X86_NO_REGISTER = X86_REGISTER_COUNT,
};

enum x86_effect {
    X86_OTHER,   /* changes at most the registers in `written` */
    X86_PUSH,    /* `operand`, or something else if there is none */
    X86_POP,     /* into `operand`, or elsewhere */
    X86_LEAVE,   /* rsp = rbp, and pop rbp */
    X86_ADDRESS, /* operand = base + offset */
    X86_LOAD,    /* operand = the word at base + offset */
    X86_STORE,   /* the word at base + offset = operand */
    X86_ALIGN,   /* rsp &= offset */
    X86_CALL,
    X86_JUMP,
    X86_BRANCH, /* a jump that may not be taken */
    X86_STOP,   /* a return or a trap */
};

struct x86_instruction {
    uint8_t size;
    uint8_t effect;        /* enum x86_effect */
    uint8_t operand, base; /* enum x86_register */
    uint16_t written;      /* a bit for each register */
    bool is_direct;        /* it leads to `offset` bytes after its own end */
    int32_t offset;
};

/* False if no instruction that a compiler would write starts there. */
bool x86_decode(struct bytes code, size_t at, struct x86_instruction *instruction);
