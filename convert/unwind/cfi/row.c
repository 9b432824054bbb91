#include "convert/unwind/cfi/row.h"

#include <dwarf.h>

/* Compilers nest DW_CFA_remember_state one deep. */
enum { MAX_REMEMBERED_ROWS = 8, OPCODE_OPERAND = 0x3f };

/* DW_CFA_AARCH64_negate_ra_state_with_pc, which is newer than <dwarf.h>. */
enum { NEGATE_RA_STATE_WITH_PC = 0x2c };

struct program {
    const struct cfi_table *table;
    const struct cfi_entry *entry;
    struct cursor code;
    uint64_t address; /* whose row is wanted */
    struct cfi_span span;
    struct cfi_row *row;
    struct cfi_row initial, remembered[MAX_REMEMBERED_ROWS];
    size_t remembered_count;
};

static int32_t narrowed(struct program *program, uint64_t offset)
{
    if ((int64_t)offset != (int32_t)offset)
        program->code.failed = true;
    return (int32_t)offset;
}

static int32_t scaled(struct program *program, uint64_t factor)
{
    return narrowed(program, factor * (uint64_t)program->entry->data_alignment);
}

static int32_t read_offset(struct program *program)
{
    return scaled(program, cursor_varint(&program->code));
}

static int32_t read_signed_offset(struct program *program)
{
    return scaled(program, (uint64_t)cursor_signed_varint(&program->code));
}

static uint16_t read_register(struct program *program)
{
    uint64_t number = cursor_varint(&program->code);

    return number < REGISTER_COUNT ? (uint16_t)number : NO_REGISTER;
}

static int32_t read_expression(struct program *program)
{
    int32_t offset = narrowed(program, program->code.offset);

    cursor_skip(&program->code, cursor_varint(&program->code));
    program->row->expressions = program->table->section.bytes;
    return offset;
}

static void set_rule(struct program *program, unsigned number, enum cfi_rule_kind kind,
                     int32_t offset)
{
    if (number < REGISTER_COUNT)
        program->row->registers[number] = (struct cfi_rule){.kind = kind, .offset = offset};
}

static void restore_rule(struct program *program, unsigned number)
{
    if (number < REGISTER_COUNT)
        program->row->registers[number] = program->initial.registers[number];
}

/* Ends the program once the row is the wanted one. */
static void move_to(struct program *program, uint64_t location)
{
    if (location <= program->address) {
        program->span.start = location;
    } else {
        program->span.end = location;
        cursor_seek(&program->code, program->code.size);
    }
}

static void advance(struct program *program, uint64_t delta)
{
    move_to(program, program->span.start + delta * program->entry->code_alignment);
}

/* The instructions whose first operand is the register that they give a rule. */
static void run_register_instruction(struct program *program, uint8_t opcode)
{
    uint16_t number = read_register(program);

    switch (opcode) {
    case DW_CFA_offset_extended:
        set_rule(program, number, CFI_SAVED_AT_OFFSET, read_offset(program));
        break;
    case DW_CFA_offset_extended_sf:
        set_rule(program, number, CFI_SAVED_AT_OFFSET, read_signed_offset(program));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_rule(program, number, CFI_SAVED_AT_OFFSET,
                 scaled(program, -cursor_varint(&program->code)));
        break;
    case DW_CFA_val_offset:
        set_rule(program, number, CFI_OFFSET, read_offset(program));
        break;
    case DW_CFA_val_offset_sf:
        set_rule(program, number, CFI_OFFSET, read_signed_offset(program));
        break;
    case DW_CFA_expression:
        set_rule(program, number, CFI_SAVED_AT_EXPRESSION, read_expression(program));
        break;
    case DW_CFA_val_expression:
        set_rule(program, number, CFI_EXPRESSION, read_expression(program));
        break;
    case DW_CFA_undefined:
        set_rule(program, number, CFI_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        set_rule(program, number, CFI_UNCHANGED, 0);
        break;
    case DW_CFA_restore_extended:
        restore_rule(program, number);
        break;
    case DW_CFA_register: {
        uint16_t source = read_register(program);

        if (number < REGISTER_COUNT)
            program->row->registers[number] = (struct cfi_rule){CFI_REGISTER, source, 0};
        break;
    }
    default:
        program->code.failed = true;
    }
}

static void run_extended_instruction(struct program *program, uint8_t opcode)
{
    struct cursor *code = &program->code;
    struct cfi_rule *cfa = &program->row->cfa;

    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* signed or not, return addresses are masked */
    case NEGATE_RA_STATE_WITH_PC:
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(code);
        break;
    case DW_CFA_set_loc:
        move_to(program, cfi_read_pointer(program->table, code, program->entry->pointer_encoding));
        break;
    case DW_CFA_advance_loc1:
        advance(program, cursor_u8(code));
        break;
    case DW_CFA_advance_loc2:
        advance(program, cursor_u16(code));
        break;
    case DW_CFA_advance_loc4:
        advance(program, cursor_u32(code));
        break;
    case DW_CFA_remember_state:
        code->failed = program->remembered_count == MAX_REMEMBERED_ROWS;
        if (!code->failed)
            program->remembered[program->remembered_count++] = *program->row;
        break;
    case DW_CFA_restore_state:
        code->failed = program->remembered_count == 0;
        if (!code->failed)
            *program->row = program->remembered[--program->remembered_count];
        break;
    case DW_CFA_def_cfa:
        *cfa = (struct cfi_rule){CFI_REGISTER, read_register(program), 0};
        cfa->offset = narrowed(program, cursor_varint(code));
        break;
    case DW_CFA_def_cfa_sf:
        *cfa = (struct cfi_rule){CFI_REGISTER, read_register(program), 0};
        cfa->offset = read_signed_offset(program);
        break;
    case DW_CFA_def_cfa_register:
        cfa->kind = CFI_REGISTER;
        cfa->number = read_register(program);
        break;
    case DW_CFA_def_cfa_offset:
        cfa->offset = narrowed(program, cursor_varint(code));
        break;
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = read_signed_offset(program);
        break;
    case DW_CFA_def_cfa_expression:
        /* The offset stays: hand-written tables go back to it by DW_CFA_def_cfa_register. */
        cfa->kind = CFI_EXPRESSION;
        program->row->cfa_expression = read_expression(program);
        break;
    default:
        run_register_instruction(program, opcode);
    }
}

static bool run(struct program *program, struct cursor code)
{
    program->code = code;
    while (cursor_left(&program->code)) {
        uint8_t opcode = cursor_u8(&program->code), operand = opcode & OPCODE_OPERAND;

        switch (opcode & ~OPCODE_OPERAND) {
        case DW_CFA_advance_loc:
            advance(program, operand);
            break;
        case DW_CFA_offset:
            set_rule(program, operand, CFI_SAVED_AT_OFFSET, read_offset(program));
            break;
        case DW_CFA_restore:
            restore_rule(program, operand);
            break;
        default:
            run_extended_instruction(program, opcode);
        }
    }
    return !program->code.failed;
}

bool cfi_row_at(const struct cfi_table *table, const struct cfi_entry *entry, uint64_t address,
                struct cfi_row *row, struct cfi_span *span)
{
    struct program program; /* not zeroed: `remembered` is large */

    if (entry->return_column >= REGISTER_COUNT)
        return false;
    *row = (struct cfi_row){
        .return_column = (uint16_t)entry->return_column,
        .is_signal_frame = entry->is_signal_frame,
    };
    program.table = table;
    program.entry = entry;
    program.address = address;
    program.span = (struct cfi_span){entry->start, entry->start + entry->size};
    program.row = row;
    program.initial = *row;
    program.remembered_count = 0;
    if (!run(&program, entry->initial_instructions))
        return false;
    program.initial = *row;
    if (!run(&program, entry->instructions))
        return false;
    *span = program.span;
    return row->cfa.kind != CFI_UNCHANGED;
}
