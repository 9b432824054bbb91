#include "convert/unwind/generated_code.h"

#include <elf.h>

#include "format/support/hash.h"

static bool code_has(const struct jit_code *code, uint64_t offset, const char *instructions)
{
    struct cursor cursor = cursor_over(code->code);
    struct bytes wanted = string_bytes(instructions);

    cursor_seek(&cursor, offset);
    return bytes_equal(cursor_bytes(&cursor, wanted.size), wanted);
}

/* push %rbp; mov %rsp,%rbp, in either encoding. */
static bool has_x86_prologue_at(const struct jit_code *code, uint64_t offset)
{
    return code_has(code, offset, "\x55\x48\x89\xe5") || code_has(code, offset, "\x55\x48\x8b\xec");
}

/* Whether the code shows that its frame is not yet made, or gone. */
static bool draft_around_frame(struct rule_draft *draft, const struct machine *machine,
                               const struct jit_code *code, uint64_t offset)
{
    if (machine->id != EM_X86_64)
        return false;
    if (has_x86_prologue_at(code, offset) || code_has(code, offset - 1, "\x5d\xc3"))
        rule_draft_frameless(draft, machine, 0);
    else if (has_x86_prologue_at(code, offset - 1))
        rule_draft_frameless(draft, machine, 8);
    else
        return false;
    return true;
}

static bool draft_from_unwind_record(struct rule_draft *draft, const struct machine *machine,
                                     const struct jit_code *code, uint64_t address)
{
    struct cfi_table table = {
        .section = {code->eh_frame, code->eh_frame_address},
        .word_bytes = machine->word_bytes,
    };

    cfi_table_index(&table, (struct image_section){0});

    bool covered = rule_draft_from_table(draft, machine, &table, address);

    cfi_table_free(&table);
    return covered;
}

void rule_draft_for_generated(struct rule_draft *draft, const struct machine *machine,
                              const struct code_site *site)
{
    const struct jit_code *code = machine ? site->code : NULL;
    struct runtime_frame frame = {site->address, .code = code, .process = site->process};

    if (runtime_leave_frame(code ? code->runtime : NULL, &frame, machine, draft)) {
        if (code && draft->rule.link == LINK_OPTIONAL)
            draft_around_frame(draft, machine, code, site->address - code->start);
        return;
    }
    if (!code || (!draft_from_unwind_record(draft, machine, code, site->address) &&
                  !draft_around_frame(draft, machine, code, site->address - code->start)))
        rule_draft_frame_pointer(draft, LINK_KEPT);
}
