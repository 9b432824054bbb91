#include "convert/unwind/rule.h"

#include <dwarf.h>

#include "convert/unwind/cfi/expression.h"

/* The offset from the CFA at which the register is saved, if that is simple and near; else 0. */
static int16_t saved_offset(const struct cfi_rule *rule)
{
    bool fits = rule->kind == CFI_SAVED_AT_OFFSET && rule->offset == (int16_t)rule->offset;

    return (int16_t)(fits ? rule->offset : 0);
}

/* gcc's way to align a stack: a frame record as usual, with a copy of the return address. */
static bool is_saved_at_frame_pointer(const struct cfi_row *row, const struct machine *machine)
{
    const struct cfi_rule *rule = &row->registers[machine->fp];
    const uint8_t at_fp[] = {2, DW_OP_breg0 + machine->fp, 0};
    struct cursor cursor = cursor_over(row->expressions);

    cursor_seek(&cursor, (uint64_t)rule->offset);
    return rule->kind == CFI_SAVED_AT_EXPRESSION && row->cfa.kind == CFI_EXPRESSION &&
           bytes_equal(cursor_bytes(&cursor, sizeof at_fp), (struct bytes){at_fp, sizeof at_fp});
}

static enum frame_link link_of(const struct cfi_row *row, const struct machine *machine)
{
    int fp_offset = saved_offset(&row->registers[machine->fp]);
    int return_offset = saved_offset(&row->registers[row->return_column]);
    bool has_record = fp_offset && return_offset == fp_offset + machine->word_bytes;

    if (row->is_signal_frame)
        return LINK_LOST;
    if (row->cfa.kind != CFI_REGISTER)
        return is_saved_at_frame_pointer(row, machine) ? LINK_KEPT : LINK_LOST;
    if (row->cfa.number == machine->fp)
        return has_record && row->cfa.offset == -fp_offset ? LINK_KEPT : LINK_LOST;
    if (row->cfa.number != machine->sp)
        return LINK_LOST;
    /* Tables do not note a pop, so a slot below sp means that the value is back. */
    if (row->registers[machine->fp].kind == CFI_UNCHANGED ||
        (fp_offset && (int64_t)row->cfa.offset + fp_offset < 0))
        return LINK_UNTOUCHED;
    /* On arm64 the CFA stays tied to sp, and the only sign of a frame is its record. */
    return has_record && machine->link != NO_REGISTER ? LINK_KEPT : LINK_LOST;
}

static bool has_plain_offsets(const struct cfi_row *row, const struct machine *machine)
{
    const struct cfi_rule *fp = &row->registers[machine->fp];
    const struct cfi_rule *return_address = &row->registers[row->return_column];
    bool in_link = row->return_column == machine->link && return_address->kind == CFI_UNCHANGED;

    return row->cfa.kind == CFI_REGISTER &&
           (row->cfa.number == machine->sp || row->cfa.number == machine->fp) &&
           row->registers[machine->sp].kind == CFI_UNCHANGED &&
           (fp->kind == CFI_UNCHANGED || saved_offset(fp)) &&
           (in_link || saved_offset(return_address));
}

void rule_draft_compile(struct rule_draft *draft, const struct machine *machine)
{
    const struct cfi_row *row = &draft->row;
    struct frame_rule *rule = &draft->rule;

    if (row->registers[row->return_column].kind == CFI_UNDEFINED) {
        *rule = (struct frame_rule){.step = STEP_END, .link = LINK_LOST, .cut = CUT_NONE};
        return;
    }
    *rule = (struct frame_rule){
        .step = row->is_signal_frame ? STEP_SIGNAL : STEP_ROW,
        .link = link_of(row, machine),
        .cut = CUT_NO_FRAME_POINTER,
    };
    if (row->is_signal_frame || !has_plain_offsets(row, machine))
        return;
    rule->step = STEP_OFFSETS;
    rule->cfa_register = row->cfa.number & 0x7f;
    rule->cfa_offset = row->cfa.offset;
    rule->return_offset = saved_offset(&row->registers[row->return_column]);
    rule->fp_offset = saved_offset(&row->registers[machine->fp]);
}

static bool cfa_distance(const struct cfi_row *row, struct frame_state *state, uint64_t sp,
                         uint64_t *distance)
{
    state->values[state->machine->sp] = sp;
    if (expression_evaluate(row->expressions, (uint64_t)row->cfa_expression, state, NULL,
                            distance) != OUTCOME_DONE)
        return false;
    *distance -= sp;
    return *distance <= INT32_MAX;
}

/* A PLT's expression gives sp plus a number that depends only on the low bits of pc. */
static void fold_cfa_expression(struct cfi_row *row, const struct machine *machine,
                                uint64_t address)
{
    struct frame_state state = {
        .machine = machine,
        .known = register_bit(machine->sp) | register_bit(machine->pc),
    };
    uint64_t even, odd;

    state.values[machine->pc] = address;
    if (cfa_distance(row, &state, 0x10000, &even) && cfa_distance(row, &state, 0x2ffff, &odd) &&
        even == odd)
        row->cfa = (struct cfi_rule){CFI_REGISTER, machine->sp, (int32_t)even};
}

/* Whether the function has saved the frame pointer, and is about to set it. */
static bool is_entering(const struct rule_draft *draft, const struct machine *machine,
                        const struct cfi_table *table, const struct cfi_entry *entry,
                        uint64_t address, struct cfi_span span)
{
    const struct frame_rule *rule = &draft->rule;
    struct cfi_row next;

    if (rule->step != STEP_OFFSETS || rule->cfa_register != machine->sp || !rule->fp_offset)
        return false;
    if (machine->link != NO_REGISTER)
        return address == span.start && address > entry->start &&
               cfi_row_at(table, entry, address - 1, &next, &span) &&
               next.registers[machine->fp].kind == CFI_UNCHANGED;
    return rule->cfa_offset == 2 * machine->word_bytes &&
           cfi_row_at(table, entry, span.end, &next, &span) && link_of(&next, machine) == LINK_KEPT;
}

/*
 * On arm64 the PLT pushes two words, the second of which is the return address, and jumps to
 * ld.so's resolver. glibc's rules for that leave the push out, and so put the return address above
 * the frame.
 */
static void count_push_of_plt(struct cfi_row *row, const struct machine *machine,
                              const struct cfi_table *table, const struct cfi_entry *entry)
{
    enum { INSTRUCTION_BYTES = 4, PUSHED_BYTES = 16 };
    struct cfi_row early;

    if (machine->link == NO_REGISTER || row->is_signal_frame || row->cfa.kind != CFI_REGISTER ||
        !cfi_row_at(table, entry, entry->start + INSTRUCTION_BYTES, &early,
                    &(struct cfi_span){0}) ||
        saved_offset(&early.registers[machine->link]) != machine->word_bytes ||
        row->cfa.offset > INT32_MAX - PUSHED_BYTES)
        return;
    row->cfa.offset += PUSHED_BYTES;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (saved_offset(&row->registers[number]))
            row->registers[number].offset -= PUSHED_BYTES;
}

bool rule_draft_from_table(struct rule_draft *draft, const struct machine *machine,
                           const struct cfi_table *table, uint64_t address)
{
    struct cfi_entry entry;
    struct cfi_span span;

    if (!cfi_table_find(table, address, &entry) ||
        !cfi_row_at(table, &entry, address, &draft->row, &span))
        return false;
    if (draft->row.cfa.kind == CFI_EXPRESSION)
        fold_cfa_expression(&draft->row, machine, address);
    count_push_of_plt(&draft->row, machine, table, &entry);
    rule_draft_compile(draft, machine);
    if (is_entering(draft, machine, table, &entry, address, span))
        draft->rule.link = LINK_UNTOUCHED;
    return true;
}

void rule_draft_end(struct rule_draft *draft, enum stack_cut cut)
{
    draft->rule = (struct frame_rule){.step = STEP_END, .link = LINK_LOST, .cut = cut};
}

void rule_draft_frame_pointer(struct rule_draft *draft, enum frame_link link)
{
    draft->rule = (struct frame_rule){.step = STEP_FRAME_POINTER, .link = link, .cut = CUT_NO_RULE};
}

void rule_draft_frameless(struct rule_draft *draft, const struct machine *machine, int32_t depth)
{
    struct cfi_row *row = &draft->row;

    *row = (struct cfi_row){.cfa = {CFI_REGISTER, machine->sp, depth}};
    if (machine->link != NO_REGISTER) {
        row->return_column = machine->link;
    } else {
        row->return_column = machine->pc;
        row->cfa.offset += machine->word_bytes;
        row->registers[machine->pc] =
            (struct cfi_rule){.kind = CFI_SAVED_AT_OFFSET, .offset = -machine->word_bytes};
    }
    rule_draft_compile(draft, machine);
}
