#include "convert/unwind/cfi/machine.h"

#include <elf.h>

#include "format/mask.h"

#define NONE NO_REGISTER

enum { RED_ZONE_BYTES = 128, USUAL_STACK_BYTES = 8 << 20 };

/* ax bx cx dx si di bp sp ip, the flags, six segment registers, r8 to r15. */
static const uint8_t x86_64_sampled[] = {0,    3,    2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
                                         NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
static const uint8_t i386_sampled[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
/* r8 to r15, di si bp bx dx ax cx sp ip. */
static const uint8_t x86_64_signal_saved[] = {8, 9, 10, 11, 12, 13, 14, 15, 5,
                                              4, 6, 3,  1,  0,  2,  7,  16};
static const uint8_t arm64_registers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                          11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                          22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

static const struct machine machines[] = {
    {
        .id = EM_X86_64,
        .word_bytes = 8,
        .pc = 16,
        .sp = 7,
        .fp = 6,
        .link = NONE,
        .sampled = x86_64_sampled,
        .sampled_count = COUNT_OF(x86_64_sampled),
        .signal_saved = x86_64_signal_saved,
        .signal_saved_count = COUNT_OF(x86_64_signal_saved),
        .signal_saved_offset = 40, /* of uc_mcontext */
    },
    {
        .id = EM_AARCH64,
        .word_bytes = 8,
        .pc = 32,
        .sp = 31,
        .fp = 29,
        .link = 30,
        .sampled = arm64_registers,
        .sampled_count = COUNT_OF(arm64_registers),
        .signal_saved = arm64_registers,
        .signal_saved_count = COUNT_OF(arm64_registers),
        .signal_saved_offset = 128 + 176 + 8, /* siginfo, uc_mcontext's offset, fault_address */
    },
    {
        .id = EM_386,
        .word_bytes = 4,
        .pc = 8,
        .sp = 4,
        .fp = 5,
        .link = NONE,
        .sampled = i386_sampled,
        .sampled_count = COUNT_OF(i386_sampled),
    },
};

const struct machine *machine_by_id(uint32_t id)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].id == id)
            return &machines[i];
    return NULL;
}

const struct machine *machine_of_sample(const struct tape_header *header,
                                        const struct kernel_sample *sample)
{
    if (sample->regs_abi != PERF_SAMPLE_REGS_ABI_32)
        return machine_by_id(header->machine);
    return header->machine == EM_X86_64 || header->machine == EM_386 ? machine_by_id(EM_386) : NULL;
}

uint64_t machine_address_mask(const struct tape_header *header)
{
    if (header->machine != EM_AARCH64)
        return UINT64_MAX;
    /* Code lies below 2^48 unless a program asks for more, so the bits above are always spare. */
    return ~header->pointer_auth_mask & (UINT64_MAX >> 16);
}

void frame_state_init(struct frame_state *state, const struct machine *machine,
                      const struct tape_event *event, const struct kernel_sample *sample)
{
    struct cursor words = cursor_over(sample->regs);

    state->machine = machine;
    state->known = state->dropped = 0;
    state->masked = event->masked;
    state->values[machine->fp] = 0;
    for (uint64_t bits = event->sample_regs_user; bits; bits &= bits - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(bits);
        uint64_t value = cursor_u64(&words);

        if (words.failed || bit >= machine->sampled_count)
            break;
        if (machine->sampled[bit] == NO_REGISTER)
            continue;
        state->values[machine->sampled[bit]] = machine->word_bytes == 8 ? value : (uint32_t)value;
        if (event->masked && value == MASKED_WORD)
            state->dropped |= register_bit(machine->sampled[bit]);
        else
            state->known |= register_bit(machine->sampled[bit]);
    }
    state->stack = sample->stack;
    state->stack_address = frame_knows(state, machine->sp) ? state->values[machine->sp] : 0;
}

enum outcome frame_locate(const struct frame_state *state, uint64_t address)
{
    if (address - state->stack_address < USUAL_STACK_BYTES)
        return OUTCOME_BEYOND_COPY;
    return state->stack_address - address <= RED_ZONE_BYTES ? OUTCOME_BELOW_COPY
                                                            : OUTCOME_OTHER_STACK;
}
