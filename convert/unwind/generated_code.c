#include "convert/unwind/generated_code.h"

#include <elf.h>

#include "format/support/hash.h"

enum { ENDBR_BYTES = 4 };

/*
 * On x86-64 a trampoline is [endbr64]; sub $8,%rsp; call; add $8,%rsp; ret, in 11 bytes, or in
 * later releases [endbr64]; push %rbp; mov %rsp,%rbp; call; pop %rbp; ret, in 8. On arm64 it is stp
 * x29,x30; mov x29,sp; blr; ldp x29,x30; ret.
 */
static void draft_python_trampoline(struct rule_draft *draft, const struct machine *machine,
                                    uint64_t offset, uint64_t size)
{
    if (machine->id != EM_X86_64) {
        if (offset == 0 || offset == 4 || offset == size - 4)
            rule_draft_frameless(draft, machine, offset == 4 ? 16 : 0);
        else
            rule_draft_frame_pointer(draft, LINK_KEPT);
        return;
    }

    uint64_t first = size == 11 + ENDBR_BYTES || size == 8 + ENDBR_BYTES ? ENDBR_BYTES : 0;

    if (offset <= first || offset == size - 1)
        rule_draft_frameless(draft, machine, 0);
    else if (size - first == 11 || offset == first + 1)
        rule_draft_frameless(draft, machine, 8);
    else
        rule_draft_frame_pointer(draft, LINK_KEPT);
}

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

    if (site->in_plain_jvm && !(code && code->keeps_frame_pointer))
        rule_draft_end(draft, CUT_JVM_FRAME_POINTER);
    else if (code && code->python_trampoline)
        draft_python_trampoline(draft, machine, site->address - code->start, code->size);
    else if (!code || (!draft_from_unwind_record(draft, machine, code, site->address) &&
                       !draft_around_frame(draft, machine, code, site->address - code->start)))
        rule_draft_frame_pointer(draft, LINK_KEPT);
}
