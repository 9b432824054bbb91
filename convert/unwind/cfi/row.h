/* One row of call frame information: how to get the caller's registers, at one address. */
#pragma once

#include "convert/unwind/cfi/machine.h"
#include "convert/unwind/cfi/table.h"

enum cfi_rule_kind {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_SAVED_AT_OFFSET, /* from the CFA */
    CFI_OFFSET,
    CFI_REGISTER, /* plus `offset` */
    CFI_SAVED_AT_EXPRESSION,
    CFI_EXPRESSION,
};

struct cfi_rule {
    uint16_t kind; /* enum cfi_rule_kind */
    uint16_t number;
    int32_t offset; /* for an expression, that of its length in the row's `expressions` */
};

/* It has no padding, so that equal rows have equal bytes. */
struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[REGISTER_COUNT];
    struct bytes expressions; /* empty if it uses none */
    int32_t cfa_expression;   /* its offset in `expressions` */
    uint16_t return_column;
    uint16_t is_signal_frame;
};

/* The addresses for which a row holds. */
struct cfi_span {
    uint64_t start, end;
};

/* Runs the entry's instructions up to `address`. False if they are malformed. */
bool cfi_row_at(const struct cfi_table *table, const struct cfi_entry *entry, uint64_t address,
                struct cfi_row *row, struct cfi_span *span);
