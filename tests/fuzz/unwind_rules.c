/*
 * The input is an .eh_frame, which is also taken for a .debug_frame and for a search table. Its
 * bytes also make up a stack of code and stack addresses.
 */
#include "convert/unwind/rule.h"
#include "tests/unit/convert/made_up_walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the start of the last function. */
static uint64_t compile_rules(struct bytes input, const struct machine *machine,
                              bool is_debug_frame, struct bytes header)
{
    struct cfi_table table = {{input}, is_debug_frame, machine->word_bytes};
    struct rule_draft draft;
    uint64_t start = 0;

    cfi_table_index(&table, (struct image_section){header});
    rule_draft_from_table(&draft, machine, &table, CODE_START);
    for (size_t i = 0; i < MIN(table.index.count, 32); i++) {
        start = table.index.items[i].start;
        rule_draft_from_table(&draft, machine, &table, start + i * i);
    }
    cfi_table_free(&table);
    return start;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t machines[] = {EM_X86_64, EM_AARCH64, EM_386};
    const struct machine *machine = machine_by_id(machines[size % COUNT_OF(machines)]);
    struct bytes input = {data, size};
    uint64_t stack[REGISTER_COUNT * 2];

    if (!size)
        return 0;
    for (size_t i = 0; i < COUNT_OF(stack); i++) {
        uint8_t byte = data[size - 1 - i % size];

        stack[i] = (byte % 4 ? CODE_START : STACK_START) + byte / 4 * 8;
    }
    compile_rules(input, machine, true, (struct bytes){0});
    compile_rules(input, machine, false, (struct bytes){data + size / 2, size - size / 2});

    /* Addresses in a table are relative, so this moves one of its functions onto the code. */
    uint64_t address = CODE_START - compile_rules(input, machine, false, (struct bytes){0});
    struct unwound out = made_up_walk(machine->id, (struct image_section){input, address}, stack,
                                      (struct bytes){(uint8_t *)stack, sizeof stack});

    array_free(&out.locations);
    array_free(&out.stack_pointers);
    return 0;
}
