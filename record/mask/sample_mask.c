#include "record/mask/sample_mask.h"

#include <elf.h>

#include "format/mask.h"
#include "format/support/units.h"
#include "record/mask/stack_copy.h"
#include "record/mask/stack_mask.h"

/* The usual limit of a stack. Among 32-bit numbers too many would fall within that. */
#define STACK_REACH_BYTES (8 * MIB)
#define STACK_REACH_32_BIT_BYTES (256 * KIB)

/* A function that calls no other may keep its frame below the stack pointer. */
enum { RED_ZONE_BYTES = 128 };

/* Registers, by their numbers in perf_event_attr.sample_regs_user. */
struct register_roles {
    unsigned stack_pointer, instruction_pointer;
    unsigned return_address; /* on x86-64, vfork() keeps it there */
};

static const struct register_roles x86_roles = {7, 8, 5}, arm64_roles = {31, 32, 30};

struct masking {
    struct word_rule rule;
    const struct register_roles *roles;
    uint64_t stack_pointer;
    const uint8_t *in; /* the first byte of the record that has not been dealt with */
    uint8_t *out;
};

static void put_word(struct masking *masking, uint64_t word)
{
    memcpy(masking->out, &word, sizeof word);
    masking->out += sizeof word;
}

/* For the kernel's own fields. */
static void copy_until(struct masking *masking, const uint8_t *end)
{
    masking->out = mempcpy(masking->out, masking->in, (size_t)(end - masking->in));
    masking->in = end;
}

static uint64_t kept_or_marked(uint64_t word, uint64_t kept)
{
    return kept || !word ? kept : MASKED_WORD;
}

/* The index of the first return address in the chain's user part, which starts with the ip. */
static size_t first_user_caller(struct bytes chain)
{
    size_t count = chain.size / sizeof(uint64_t);

    for (size_t i = 0; i < count; i++)
        if (word_at(chain, i) == (uint64_t)PERF_CONTEXT_USER)
            return MIN(i + 2, count);
    return count;
}

/*
 * The kernel follows the frame pointer wherever it leads. One entry outside code does not end the
 * chain, since Go leaves such a frame where C code or a signal calls into it.
 */
static void put_chain(struct masking *masking, struct bytes chain, size_t first_caller)
{
    uint64_t count = first_caller;

    copy_until(masking, chain.data + first_caller * sizeof count);

    uint8_t *count_field = masking->out - (first_caller + 1) * sizeof count;

    for (bool after_code = true; count < chain.size / sizeof count; count++) {
        uint64_t word = word_at(chain, count), kept = keep_code(&masking->rule, word);

        if (!kept && !after_code)
            break;
        put_word(masking, kept_or_marked(word, kept));
        after_code = kept != 0;
    }
    memcpy(count_field, &count, sizeof count);
    masking->in = chain.data + chain.size;
}

static uint64_t mask_register(const struct masking *masking, unsigned number, uint64_t word)
{
    const struct register_roles *roles = masking->roles;

    if (number == roles->stack_pointer || number == roles->instruction_pointer ||
        is_stack_pointer(&masking->rule, word, masking->stack_pointer - RED_ZONE_BYTES))
        return word;
    /* Where code lies this low, the sizes and counts that fill registers would pass for it. */
    if (word <= UINT32_MAX && number != roles->return_address)
        return kept_or_marked(word, 0);
    return kept_or_marked(word, keep_code(&masking->rule, word));
}

static void put_registers(struct masking *masking, uint64_t present, struct bytes registers)
{
    copy_until(masking, registers.data);
    for (size_t i = 0; present; present &= present - 1, i++)
        put_word(masking,
                 mask_register(masking, (unsigned)__builtin_ctzll(present), word_at(registers, i)));
    masking->in += registers.size;
}

static void put_stack(struct masking *masking, struct bytes stack)
{
    size_t padded_size = stack_copy_kept_bytes(stack);

    copy_until(masking, stack.data - sizeof(uint64_t));
    masking->in = stack.data + stack_copy_room(stack);
    put_word(masking, padded_size);
    mask_stack(mask_best_path(), &masking->rule, masking->stack_pointer, stack.data, stack.size,
               masking->out);
    memset(masking->out + stack.size, 0, padded_size - stack.size);
    masking->out += padded_size;
}

/* A sample without registers does not say, but a 64-bit process has its vDSO far higher. */
static bool is_32_bit(const struct kernel_sample *sample, const struct code_ranges *code)
{
    if (sample->regs_abi)
        return sample->regs_abi == PERF_SAMPLE_REGS_ABI_32;
    return code->sorted.count && array_last(&code->sorted)->end <= UINT32_MAX;
}

static struct masking choose_rule(const struct tape_header *header, const struct tape_event *event,
                                  const struct kernel_sample *sample,
                                  const struct code_ranges *code)
{
    bool is_arm = header->machine == EM_AARCH64, narrow = is_32_bit(sample, code);
    struct masking masking = {{code, .word_bytes = narrow ? 4 : 8},
                              is_arm ? &arm64_roles : &x86_roles};
    uint64_t bit = UINT64_C(1) << masking.roles->stack_pointer;

    if (is_arm && !narrow) {
        masking.rule.signature_bits = header->pointer_auth_mask;
        masking.rule.misaligned_code_bits = 3;
    }
    if (sample->regs.size && (event->sample_regs_user & bit)) {
        masking.stack_pointer = word_at(
            sample->regs, (size_t)__builtin_popcountll(event->sample_regs_user & (bit - 1)));
        masking.rule.stack_reach = narrow ? STACK_REACH_32_BIT_BYTES : STACK_REACH_BYTES;
    }
    return masking;
}

struct kernel_record mask_sample(struct address_spaces *spaces, const struct tape_header *header,
                                 const struct tape_event *event, const struct kernel_record *record,
                                 const struct kernel_sample *sample, uint8_t *room)
{
    static const struct code_ranges no_code;
    struct code_of_process code = {&no_code};
    size_t first_caller = first_user_caller(sample->callchain);
    bool has_callers = first_caller < sample->callchain.size / sizeof(uint64_t);
    /* In the kernel, the user's registers may be those from before an exec. */
    bool in_user_mode = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

    /* A kernel thread has none of these, and is not worth a reading of /proc. */
    if (in_user_mode || has_callers || sample->stack.size)
        code = address_spaces_find(spaces, sample->origin.pid, sample->origin.time_ns,
                                   in_user_mode ? sample->ip : 0);

    struct perf_event_header start = {record->type, record->misc};
    struct masking masking = choose_rule(header, event, sample, code.ranges);

    masking.in = record->body.data;
    masking.out = room + sizeof start;
    if (has_callers)
        put_chain(&masking, sample->callchain, first_caller);
    if (sample->regs.size)
        put_registers(&masking, event->sample_regs_user, sample->regs);
    if (sample->stack.data)
        put_stack(&masking, sample->stack);
    copy_until(&masking, record->body.data + record->body.size);
    start.misc |= code.in_doubt ? MASK_IN_DOUBT : 0;
    start.size = (uint16_t)(masking.out - room);
    memcpy(room, &start, sizeof start);
    return (struct kernel_record){
        start.type, start.misc, {room + sizeof start, start.size - sizeof start}};
}
