/*
 * On x86-64, a method starts with pushes and a subtraction from rsp, and ends by undoing them. If
 * it pushes rbp first, it then points rbp there. A short one does not, even if it makes calls, so
 * following the frame pointer would skip its caller.
 */
#include "convert/runtime/dotnet/dotnet_frames.h"

#include <elf.h>

#include "convert/unwind/rule.h"
#include "format/support/hash.h"

enum { WORD_BYTES = 8, CALL_BYTES = 5, MAX_FRAME_BYTES = 1 << 24 };

static bool take(struct cursor *code, const char *bytes, size_t size)
{
    struct cursor ahead = *code;

    if (!bytes_equal(cursor_bytes(&ahead, size), (struct bytes){(const uint8_t *)bytes, size}))
        return false;
    *code = ahead;
    return true;
}

#define TAKE(code, literal) take(code, literal, sizeof(literal) - 1)

static bool has_before(struct cursor code, size_t distance, const char *bytes)
{
    cursor_seek(&code, code.offset - distance);
    return take(&code, bytes, strlen(bytes));
}

/* `opcode` is that for rax. The registers are those that a callee saves, but rbp. */
static bool take_saved_register(struct cursor *code, uint8_t opcode)
{
    const char rbx[] = {(char)(opcode + 3)};

    for (uint8_t number = 4; number < 8; number++)
        if (take(code, (const char[]){0x41, (char)(opcode + number)}, 2))
            return true;
    return take(code, rbx, 1);
}

struct prologue {
    int32_t depth; /* how far rsp has moved */
    bool has_pushed_fp, has_set_fp;
    bool is_over;
};

static struct prologue run_prologue(struct bytes bytes, uint64_t offset)
{
    struct cursor code = cursor_over(bytes);
    struct prologue prologue = {0};

    while (code.offset < offset && !prologue.is_over) {
        /* A method that takes over a running loop pushes what rbp points at instead. */
        bool is_first = !code.offset;

        if (is_first && TAKE(&code, "\x48\x8b\x45\x00"))
            prologue.has_pushed_fp = true;
        else if (is_first && TAKE(&code, "\x55"))
            prologue = (struct prologue){WORD_BYTES, true};
        else if (TAKE(&code, "\x50") || take_saved_register(&code, 0x50))
            prologue.depth += WORD_BYTES;
        else if (TAKE(&code, "\x48\x83\xec"))
            prologue.depth += cursor_u8(&code);
        else if (TAKE(&code, "\x48\x81\xec"))
            prologue.depth += (int32_t)(cursor_u32(&code) % MAX_FRAME_BYTES);
        else if (!TAKE(&code, "\xc5\xf8\x77")) /* vzeroupper */
            prologue.is_over = true;
        prologue.is_over |= prologue.depth > MAX_FRAME_BYTES;
    }
    prologue.has_set_fp = prologue.has_pushed_fp && prologue.is_over;
    return prologue;
}

static bool is_at_jump(struct cursor code)
{
    TAKE(&code, "\x48");
    return TAKE(&code, "\xe9") || (TAKE(&code, "\xff") && (cursor_u8(&code) & 0x38) == 0x20);
}

/* The pops that are left, if only they lie between here and a return or a tail call; else -1. */
static int32_t pops_before_exit(struct cursor code, bool *pops_fp)
{
    bool follows_undoing = has_before(code, 1, "\x5d") || has_before(code, 1, "\x5b") ||
                           has_before(code, 2, "\x41\x5f") || has_before(code, 4, "\x48\x83\xc4");
    int32_t count = 0;

    /* A caller is looked up by the last byte of its call, which may be anything. */
    if (has_before(code, CALL_BYTES - 1, "\xe8"))
        return -1;
    while (take_saved_register(&code, 0x58))
        count++;
    *pops_fp = TAKE(&code, "\x5d");
    count += *pops_fp;
    if (TAKE(&code, "\xc3"))
        return count;
    /* An operand may look like what went before, but only by chance like both. */
    return (count || (follows_undoing && !has_before(code, 1, "\xff"))) && is_at_jump(code) ? count
                                                                                            : -1;
}

/*
 * Whether this is the end of the call by which a loop asks to be optimised. The code that then
 * takes over stands on this frame, but its frame pointer skips it.
 */
static bool is_at_patchpoint(struct cursor code)
{
    enum { TO_CALL = CALL_BYTES - 1, TO_NUMBER = TO_CALL + 5 };

    return has_before(code, TO_CALL, "\xe8") && has_before(code, TO_NUMBER, "\xbe") &&
           (has_before(code, TO_NUMBER + 6, "\x7f\x0e\x48\x8d\x7d") ||
            has_before(code, TO_NUMBER + 9, "\x7f\x11\x48\x8d\xbd"));
}

static void draft_with_saved_fp(struct rule_draft *rule, const struct machine *machine,
                                int32_t depth)
{
    rule_draft_frameless(rule, machine, depth);
    rule->row.registers[machine->fp] =
        (struct cfi_rule){.kind = CFI_SAVED_AT_OFFSET, .offset = -2 * WORD_BYTES};
    rule_draft_compile(rule, machine);
}

bool dotnet_leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule)
{
    const struct jit_code *method = frame->code;

    if (!machine)
        return false;
    if (machine->id != EM_X86_64 || !method || !method->code.size ||
        jit_name_starts_with(method->name, "stub ")) {
        rule_draft_frame_pointer(rule, LINK_OPTIONAL);
        return true;
    }

    struct cursor here = cursor_over(method->code);

    cursor_seek(&here, frame->address - method->start);

    struct prologue prologue = run_prologue(method->code, here.offset);
    bool pops_fp = false;
    int32_t pops = prologue.is_over ? pops_before_exit(here, &pops_fp) : -1;

    if (pops >= 0 && !pops_fp)
        rule_draft_frameless(rule, machine, pops * WORD_BYTES);
    else if (pops >= 0)
        draft_with_saved_fp(rule, machine, pops * WORD_BYTES);
    else if (!prologue.has_set_fp)
        rule_draft_frameless(rule, machine, prologue.depth);
    else if (is_at_patchpoint(here))
        draft_with_saved_fp(rule, machine, prologue.depth);
    else
        rule_draft_frame_pointer(rule, LINK_KEPT);
    return true;
}
