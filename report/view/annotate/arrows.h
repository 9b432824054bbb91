/* The lines that lead from a function's jumps to their targets, left of its instructions. */
#pragma once

#include "report/view/annotate/disassemble.h"

enum { ARROW_LANES = 5 };

/* A jump that is very long, or finds no free lane, only shows its direction. */
struct arrows {
    struct arrow_row *rows; /* one for each instruction */
    size_t lanes;           /* in use */
    bool unicode;
};

void arrows_init(struct arrows *arrows, const instruction_array *instructions, bool unicode);
void arrows_free(struct arrows *arrows);

/* Both take the same width. The second is for any row that stands above the instruction. */
void arrows_put(const struct arrows *arrows, size_t instruction, struct buffer *out);
void arrows_put_above(const struct arrows *arrows, size_t instruction, struct buffer *out);

/* The instruction that another jumps to; or their count, if it is none of these. */
size_t jump_target(const instruction_array *instructions, const struct instruction *jump);
