/*
 * Erlang's JIT. With +JPperf its code keeps frame pointers, on a stack for each Erlang process, and
 * drops its frame before every tail call.
 */
#include "convert/jit/code.h"
#include "convert/unwind/rule.h"
#include "format/support/text.h"

static bool is_own_file(const char *name)
{
    return starts_with(name, "beam.");
}

/* Each process is started with a return address that leads there. */
static bool is_process_exit(const struct jit_code *code)
{
    static const char name[] = "erts_beamasm:normal_exit/";

    return memmem(code->name.data, code->name.size, name, strlen(name));
}

static bool leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule)
{
    (void)machine;
    if (!frame->code)
        return false;
    if (is_process_exit(frame->code))
        rule_draft_end(rule, CUT_NONE);
    else
        rule_draft_frame_pointer(rule, LINK_OPTIONAL);
    return true;
}

const struct runtime erlang_runtime = {
    .name = "Erlang",
    .is_own_file = is_own_file,
    .leave_frame = leave_frame,
    .advice.names = "Start erl with +JPperf true, and record with the bundle on.",
};
