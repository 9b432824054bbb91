/* Machine code as text, by capstone. */
#pragma once

#include "format/support/buffer.h"

struct instruction {
    uint64_t address, size;
    char *text;
    uint64_t target; /* the last operand if it is a bare address, as in a call; else 0 */
    bool jumps;      /* to `target`, and it is no call */
};

typedef ARRAY(struct instruction) instruction_array;

/* Fails only if this build has no disassembler at all. */
bool disassembler_check(struct error *err);

/*
 * Covers all of `code`, bytes that are no instruction too. False for an unknown `machine` (EM_*).
 */
bool disassemble(uint32_t machine, struct bytes code, uint64_t address,
                 instruction_array *instructions);
void instructions_free(instruction_array *instructions);
