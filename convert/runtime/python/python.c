/*
 * CPython. Under --runtimes its frames come with each sample. Without that, 3.12 and later can call
 * each Python function through a copy of a small trampoline, which they announce as
 * "py::FUNCTION:FILE". The trampoline has no unwind rule.
 */
#include <elf.h>

#include "convert/jit/code.h"
#include "convert/runtime/python/python_code.h"
#include "convert/unwind/rule.h"
#include "format/interpreted/words.h"
#include "format/support/text.h"

enum { ENDBR_BYTES = 4 };

static bool is_own_file(const char *name)
{
    return starts_with(name, "python3") || starts_with(name, "libpython3");
}

static bool is_own_code(const struct bundle_file *file, struct bytes name)
{
    (void)file;
    return jit_name_starts_with(name, "py::");
}

/* In a program that embeds it, only the names tell. A stack still starts where any other does. */
static bool is_interpreter_code(const char *file_name, const char *symbol)
{
    if (is_own_file(file_name) || same_string(file_name, "python"))
        return !same_string(symbol, "_start");
    return starts_with(symbol, "_PyEval_") || starts_with(symbol, "PyEval_") ||
           strstr(symbol, "_Vectorcall") || starts_with(symbol, "PyObject_Call") ||
           starts_with(symbol, "_PyObject_MakeTpCall");
}

/*
 * It is [endbr64]; sub $8,%rsp; call; add $8,%rsp; ret, in 11 bytes. In later releases it is
 * [endbr64]; push %rbp; mov %rsp,%rbp; call; pop %rbp; ret, in 8.
 */
static void leave_x86_trampoline(struct rule_draft *rule, const struct machine *machine,
                                 uint64_t offset, uint64_t size)
{
    uint64_t first = size == 11 + ENDBR_BYTES || size == 8 + ENDBR_BYTES ? ENDBR_BYTES : 0;

    if (offset <= first || offset == size - 1)
        rule_draft_frameless(rule, machine, 0);
    else if (size - first == 11 || offset == first + 1)
        rule_draft_frameless(rule, machine, 8);
    else
        rule_draft_frame_pointer(rule, LINK_KEPT);
}

/* It is stp x29,x30; mov x29,sp; blr; ldp x29,x30; ret. */
static void leave_arm64_trampoline(struct rule_draft *rule, const struct machine *machine,
                                   uint64_t offset, uint64_t size)
{
    if (offset == 0 || offset == 4 || offset == size - 4)
        rule_draft_frameless(rule, machine, offset == 4 ? 16 : 0);
    else
        rule_draft_frame_pointer(rule, LINK_KEPT);
}

static bool leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule)
{
    const struct jit_code *code = frame->code;

    if (!code || !is_own_code(NULL, code->name))
        return false;
    if (machine->id == EM_X86_64)
        leave_x86_trampoline(rule, machine, frame->address - code->start, code->size);
    else
        leave_arm64_trampoline(rule, machine, frame->address - code->start, code->size);
    return true;
}

const struct runtime python_runtime = {
    .name = "CPython",
    .is_own_file = is_own_file,
    .is_own_code = is_own_code,
    .announces = ANNOUNCES_FIRST,
    .leave_frame = leave_frame,
    .heap_frames = &(const struct heap_frames){INTERPRETER_CPYTHON, "[python]",
                                               "_PyEval_EvalFrameDefault", python_code_describe},
    .is_interpreter_code = is_interpreter_code,
    .advice.names = "For Python's functions, record with --runtimes. A library that generates code "
                    "must write a perf map itself.",
    .advice.lines = "Python's trampolines tell the function, and never the line; record with "
                    "--runtimes, as root.",
};
