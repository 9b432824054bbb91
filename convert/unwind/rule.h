/* How to get from a frame at one site to its caller's, compiled to a few bytes. */
#pragma once

#include "convert/unwind/cfi/row.h"

/* The way to the caller through a stack copy. */
enum step_kind {
    STEP_OFFSETS,       /* the rule's offsets give pc, sp and fp; its row gives the rest */
    STEP_ROW,           /* only its row will do */
    STEP_SIGNAL,        /* the same, and the "caller" was interrupted at that very address */
    STEP_FRAME_POINTER, /* there is no row */
    STEP_CLONE,         /* as STEP_OFFSETS, but a thread's start if the system call returned 0 */
    STEP_END,           /* see `cut` */
};

/* What the frame pointer holds there. */
enum frame_link {
    LINK_KEPT,      /* this frame */
    LINK_DOUBLED,   /* this frame, perhaps through a record that has no return address */
    LINK_SKIPPING,  /* the caller's frame, and the return address to that caller is out of reach */
    LINK_OPTIONAL,  /* this frame, unless a return address is still on top of the stack */
    LINK_PRESUMED,  /* no table tells: this frame, if the code is built that way */
    LINK_UNTOUCHED, /* still the caller's value: the function has no frame, or not at this point */
    LINK_LOST,      /* anything */
};

/* It has no padding, so that equal rules have equal bytes. */
struct frame_rule {
    uint8_t step;             /* enum step_kind */
    uint8_t link;             /* enum frame_link */
    uint8_t cut;              /* enum stack_cut, if the walk cannot go on from here */
    uint8_t cfa_register : 7; /* for STEP_OFFSETS, as are the offsets */
    /*
     * A function starts at the next byte, and no call ends here. A return address that leads here
     * was planted by a library that made a new stack, as makecontext does.
     */
    uint8_t before_entry : 1;
    int32_t cfa_offset;    /* from `cfa_register` */
    int16_t return_offset; /* from the CFA; 0 if the return address is in the link register */
    int16_t fp_offset;     /* from the CFA; 0 if the frame pointer is not saved */
};

/* A rule, with the row that it came from. */
struct rule_draft {
    struct frame_rule rule;
    struct cfi_row row; /* unless the step needs none */
};

/* Derives the rule from the draft's row. */
void rule_draft_compile(struct rule_draft *draft, const struct machine *machine);
/* From the row that `table` has for `address`; false if it has none. */
bool rule_draft_from_table(struct rule_draft *draft, const struct machine *machine,
                           const struct cfi_table *table, uint64_t address);

void rule_draft_end(struct rule_draft *draft, enum stack_cut cut);
void rule_draft_frame_pointer(struct rule_draft *draft, enum frame_link link);
/* For code that has moved sp by `depth` bytes since it was called, and changed nothing else. */
void rule_draft_frameless(struct rule_draft *draft, const struct machine *machine, int32_t depth);
