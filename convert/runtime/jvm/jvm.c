/* HotSpot and other JVMs. Their names come from snapshots of the code cache, or from an agent. */
#include "convert/jit/code.h"
#include "convert/runtime/jvm/java_name.h"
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

/* Compiled methods have no unwind rules, and use the frame pointer as any other register. */
static bool leave_frame(const struct runtime_frame *frame, const struct machine *machine,
                        struct rule_draft *rule)
{
    (void)machine;
    if (frame->process.asked_for_frame_pointers ||
        (frame->code && frame->code->keeps_frame_pointer))
        return false;
    rule_draft_end(rule, CUT_JVM_FRAME_POINTER);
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
    .advice.names = "Record with --jvm to get the names of Java methods.",
    .advice.lines = "Start java with -agentpath: and the path of libringtape-jvmti.so, and record "
                    "again. The interpreter, stubs and classes built with -g:none have no lines.",
    .advice.stacks = "Start java with " FRAME_POINTER_OPTION ".",
};
