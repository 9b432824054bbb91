/* Unwinding a made-up sample of a process that has one piece of code, under a given table. */
#pragma once

#include <elf.h>

#include "convert/unwind/cfi/machine.h"
#include "convert/unwind/unwind.h"

enum { CODE_START = 0x1000, CODE_BYTES = 0x1000, STACK_START = 0x70000 };

struct made_up_process {
    struct code_finder finder;
    struct jit_code code;
    struct code_site site;
};

/* A site's location is its address. */
static inline struct code_site *made_up_site(struct code_finder *finder, uint64_t address)
{
    struct made_up_process *process = (struct made_up_process *)finder;
    bool mapped = address - CODE_START < CODE_BYTES;

    process->site = (struct code_site){
        .kind = mapped ? SITE_GENERATED : SITE_UNMAPPED,
        .code = mapped ? &process->code : NULL,
        .address = address,
        .location = mapped ? (uint32_t)address : 0,
    };
    return &process->site;
}

static inline bool made_up_holds_code(struct code_finder *finder UNUSED, uint64_t address)
{
    return address - CODE_START < CODE_BYTES;
}

/* `registers` go by DWARF number; sp is set to STACK_START. The caller frees the locations. */
static inline struct unwound made_up_walk(uint32_t machine_id, struct image_section eh_frame,
                                          const uint64_t registers[REGISTER_COUNT],
                                          struct bytes stack)
{
    const struct machine *machine = machine_by_id(machine_id);
    struct made_up_process process = {
        .finder = {made_up_site, made_up_holds_code},
        .code = {.start = CODE_START,
                 .size = CODE_BYTES,
                 .eh_frame = eh_frame.bytes,
                 .eh_frame_address = eh_frame.address},
    };
    uint64_t sampled[REGISTER_COUNT] = {0};
    struct tape_event event = {.sample_regs_user = register_bit(machine->sampled_count) - 1};
    struct kernel_sample sample = {.regs = {(uint8_t *)sampled, sizeof sampled}, .stack = stack};
    struct unwinder *unwinder = unwinder_new(NULL);
    struct unwound out = {0};

    for (size_t bit = 0; bit < machine->sampled_count; bit++)
        if (machine->sampled[bit] != NO_REGISTER)
            sampled[bit] = machine->sampled[bit] == machine->sp ? STACK_START
                                                                : registers[machine->sampled[bit]];
    unwind_stack_copy(
        unwinder,
        &(struct user_state){&(struct tape_header){.machine = machine_id}, &event, &sample},
        &process.finder, &out);
    unwinder_free(unwinder);
    return out;
}
