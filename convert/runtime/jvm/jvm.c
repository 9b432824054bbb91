/* HotSpot and other JVMs. Their names come from snapshots of the code cache, or from an agent. */
#include "convert/jit/code.h"
#include "convert/runtime/jvm/hotspot_step.h"
#include "convert/runtime/jvm/java_name.h"
#include "convert/runtime/jvm/sparse_scopes.h"
#include "convert/unwind/rule.h"
#include "format/bundle.h"
#include "format/support/text.h"

#define FRAME_POINTER_OPTION "-XX:+PreserveFramePointer"

static bool is_own_file(const char *name)
{
    return starts_with(name, "libjvm.so");
}

static bool is_own_code(const struct bundle_file *file, struct bytes name)
{
    (void)name;
    return file->from_jvm || file->kind == BUNDLE_JVM_MAP;
}

/*
 * For the kernel's chain, and for code that the agent has not described. Compiled methods use the
 * frame pointer as any other register.
 */
static bool leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule)
{
    if (!frame->process.asked_for_frame_pointers &&
        !(frame->code && frame->code->keeps_frame_pointer))
        rule_draft_end(rule, CUT_JVM_FRAME_POINTER);
    else if (frame->code && hotspot_can_step(frame->code, machine))
        rule_draft_frame_pointer(rule, LINK_KEPT);
    else
        return false;
    return true;
}

const struct runtime jvm_runtime = {
    .name = "JVM",
    .is_own_file = is_own_file,
    .is_own_code = is_own_code,
    .put_name = java_name_put,
    .put_parameters = java_name_put_parameters,
    .announces = ANNOUNCES_SOON,
    .leave_frame = leave_frame,
    .frame_pointer_option = FRAME_POINTER_OPTION,
    .can_step = hotspot_can_step,
    .step = hotspot_step,
    .scope_at = hotspot_scope_at,
    .advice.names = "Record with --jvm to get the names of Java methods.",
    .advice.lines = "Record with --jvm, and see that its agent can load. Stubs, native methods and "
                    "classes built with -g:none have no lines.",
    .advice.stacks = "Record with --jvm. For --call-graph fp, on arm64, and where the agent cannot "
                     "load, also start java with " FRAME_POINTER_OPTION ".",
};
