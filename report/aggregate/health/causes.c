#include "report/aggregate/health/health.h"

const struct cause cut_causes[CUT_END] = {
    [CUT_COPY_TOO_SMALL] = {"copy_too_small", "the stack was larger than its copy",
                            "Raise '" REC_NAME " --stack-size', up to 64K; beyond that, build with "
                            "-fno-omit-frame-pointer and record with --call-graph fp."},
    [CUT_MAX_STACK] = {"max_stack", "the kernel stops at perf_event_max_stack frames",
                       "Raise the sysctl kernel.perf_event_max_stack, or record with "
                       "--call-graph dwarf."},
    [CUT_NO_RULE] = {"no_rule", "no unwind rule covers a function",
                     "Build that code with -fasynchronous-unwind-tables or "
                     "-fno-omit-frame-pointer, or install its debug file and convert again."},
    [CUT_NO_FILE] = {"no_file", "a binary and its unwind rules were not found",
                     "Give " CONV_NAME " the binaries with --sysroot or --symbol-path, or record "
                     "with the bundle on."},
    [CUT_NO_FRAME_POINTER] = {"no_frame_pointer", "a function keeps no frame pointer",
                              "Record with '" REC_NAME " --call-graph dwarf', or build with "
                              "-fno-omit-frame-pointer."},
    [CUT_JVM_FRAME_POINTER] = {"jvm_frame_pointer", "a runtime's code keeps no frame pointer",
                               "Start the runtime with its option that keeps frame pointers."},
    [CUT_BAD_FRAME] = {"bad_frame", "a frame led out of the stack or the code",
                       "Code that switches stacks, or assembly with wrong unwind rules, does this. "
                       "Try the other --call-graph method."},
    [CUT_NO_USER_STATE] = {"no_user_state", "the kernel gave no user stack",
                           "That is normal for a task that is starting or exiting."},
    [CUT_MASKED] =
        {"masked", "an unwind rule needs a number that the mask dropped",
         "Only --call-graph dwarf keeps it, together with the rest of the stack's data."},
    [CUT_MASK_IN_DOUBT] = {"mask_in_doubt", "the mask did not yet know all of the program's code",
                           "That lasts only a moment after records of mappings were lost."},
    [CUT_STACK_SWITCH] = {"stack_switch", "the callers are on another stack",
                          "Build with -fno-omit-frame-pointer, so that the kernel can follow."},
    [CUT_BELOW_STACK] = {"below_stack", "assembly keeps its frame below the stack pointer",
                         "No copy reaches there. The function's own count is still right."},
};

const struct cause unnamed_causes[UNNAMED_END] = {
    [UNNAMED_NO_SYMBOL] = {"no_symbol", "the binary is stripped",
                           "Install its debug symbols, set DEBUGINFOD_URLS or give "
                           "--symbol-path, and run " CONV_NAME " again."},
    [UNNAMED_NO_FILE] = {"no_file", "the binary was not found",
                         "Run " CONV_NAME " again with --sysroot or --symbol-path, or record with "
                         "the bundle on."},
    [UNNAMED_WRONG_FILE] = {"wrong_file", "the binary on disk is not the recorded one",
                            "Give " CONV_NAME " the recorded build with --symbol-path, or record "
                            "with the bundle on."},
    [UNNAMED_DAMAGED_FILE] = {"damaged_file", "the binary is damaged",
                              "Give " CONV_NAME " a whole copy with --symbol-path."},
    [UNNAMED_NO_MAPPING] = {"no_mapping", "nothing was known to be mapped at the address",
                            "Record again as root, so that the mappings of every process can be "
                            "read."},
    [UNNAMED_IN_DOUBT] = {"in_doubt", "records of mappings were lost",
                          "Record again with a lower -F, or on a less busy host."},
    [UNNAMED_GENERATED] = {"generated", "no perf map or jitdump describes the generated code",
                           "Have the runtime write one, and record with the bundle on."},
    [UNNAMED_REPLACED] = {"replaced",
                          "generated code was replaced, and its runtime did not say when",
                          "Have the runtime write a jitdump, which tells the time of each change; "
                          "give perf record -k mono."},
    [UNNAMED_KERNEL_HIDDEN] =
        {"kernel_hidden", "the kernel's symbols were hidden",
         "Record as root, with kernel.kptr_restrict below 2; or give " CONV_NAME " --vmlinux."},
    [UNNAMED_GUEST] = {"guest", "they are in a virtual machine or its hypervisor",
                       "Record inside the guest."},
    [UNNAMED_BAD_RECORD] = {"bad_record", "their records could not be read",
                            "Check the tape with '" CONV_NAME " --check'."},
};
