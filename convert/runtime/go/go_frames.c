#include "convert/runtime/go/go_frames.h"

#include <elf.h>

#include "convert/runtime/go/go_table.h"
#include "convert/unwind/known_code.h"
#include "format/support/text.h"

enum { PROLOGUE_BYTES = 24 }; /* the check for room on the stack, and a push */

/* mcall and morestack move to the scheduler's stack, and are the first frames there. */
static const char *const start_names[] = {"runtime.goexit", "runtime.mstart",    "runtime.rt0_go",
                                          "runtime.mcall",  "runtime.morestack", NULL};
/* Their callers set up a frame for them. */
static const char *const lent_frame_names[] = {"runtime.duffzero", "runtime.duffcopy", NULL};
/*
 * Called from C, they save its frame pointer with the other registers, and may have made a frame.
 */
static const char *const doubled_frame_names[] = {"crosscall2", "runtime.sigtramp", NULL};
/* They call on another stack. Before Go 1.21 they keep no frame, which hides their own caller. */
static const char *const switching_names[] = {"runtime.systemstack", "runtime.asmcgocall", NULL};
static const char *const signal_return_names[] = {"runtime.sigreturn",
                                                  "runtime.sigreturn__sigaction", NULL};

/* Without regard to the suffix of assembly functions. */
static bool is_among(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (same_string(name, *names) ||
            (starts_with(name, *names) && same_string(name + strlen(*names), ".abi0")))
            return true;
    return false;
}

/* Whether the function has moved sp, and has yet to set the frame pointer. */
static bool is_in_prologue(const struct go_table *table, const struct go_function *function,
                           const struct machine *machine, uint64_t address)
{
    uint64_t window_bytes = machine->id == EM_AARCH64 ? 8 : 1, before;

    return address - function->start < PROLOGUE_BYTES &&
           go_table_stack_depth(table, function, address - window_bytes, &before) && !before;
}

static bool makes_frame(const struct go_table *table, const struct go_function *function)
{
    uint64_t depth;

    return go_table_stack_depth(table, function, function->start + PROLOGUE_BYTES, &depth) && depth;
}

/* A handler returns to the first byte, and callers are looked up one byte lower. */
static bool is_signal_return(const struct go_table *table, uint64_t address)
{
    struct go_function function;

    return go_table_function_at(table, address + 1, &function) &&
           is_among(function.name, signal_return_names);
}

bool go_leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                    struct rule_draft *rule)
{
    const struct go_table *table = frame->binary.tables;
    uint64_t address = frame->address, depth;
    struct go_function function;

    if (machine->signal_saved && is_signal_return(table, address)) {
        rule_draft_signal_return(rule, machine);
        return true;
    }
    if (!go_table_function_at(table, address, &function))
        return false;
    if (is_among(function.name, start_names))
        rule_draft_end(rule, CUT_NONE);
    else if (is_among(function.name, switching_names) && !makes_frame(table, &function))
        rule_draft_frame_pointer(rule, LINK_SKIPPING);
    else if (!is_among(function.name, lent_frame_names) &&
             go_table_stack_depth(table, &function, address, &depth) && depth <= INT16_MAX &&
             (!depth || machine->id == EM_386 ||
              is_in_prologue(table, &function, machine, address)))
        rule_draft_frameless(rule, machine, (int32_t)depth);
    else
        rule_draft_frame_pointer(rule, is_among(function.name, doubled_frame_names) ? LINK_DOUBLED
                                                                                    : LINK_KEPT);
    /* Go's frame pointers are good, but lead from one stack to another, and only one is copied. */
    if (rule->rule.step == STEP_FRAME_POINTER)
        rule->rule.cut = CUT_STACK_SWITCH;
    return true;
}
