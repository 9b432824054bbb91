#include "format/stack_cut.h"

#include "format/support/console.h"

/* A record holds 64 KiB in all, so asking for more than this gains next to nothing. */
enum { LARGEST_USEFUL_COPY_BYTES = 63 * 1024 };

#define BUILD_WITH_FRAME_POINTERS "build the code with -fno-omit-frame-pointer"

static const struct {
    const char *key, *reason;
    const char *advice;
    const char *advice_without_default; /* if it differs for --call-graph fp or dwarf */
} causes[CUT_END] = {
    [CUT_COPY_TOO_SMALL] =
        {"copy_too_small", "the stack was larger than its copy",
         "The kernel copies at most 64K. To go on from there, " BUILD_WITH_FRAME_POINTERS ".",
         "The kernel copies at most 64K. To go on from there, " BUILD_WITH_FRAME_POINTERS
         " and record with --call-graph auto."},
    [CUT_MAX_STACK] = {"max_stack", "the kernel stops at perf_event_max_stack frames",
                       "Raise the sysctl kernel.perf_event_max_stack, and record again.",
                       "Record with --call-graph auto, or raise the sysctl "
                       "kernel.perf_event_max_stack."},
    [CUT_NO_RULE] = {"no_rule", "no unwind rule covers a function",
                     "Build that code with -fasynchronous-unwind-tables or "
                     "-fno-omit-frame-pointer, or install its debug file and convert again."},
    [CUT_NO_FILE] = {"no_file", "a binary and its unwind rules were not found",
                     "Give " CONV_NAME " the binaries with --sysroot or --symbol-path, or record "
                     "with the bundle on."},
    [CUT_NO_FRAME_POINTER] = {"no_frame_pointer", "a function keeps no frame pointer",
                              "Tracepoints without fields, and waits without BPF, have only frame "
                              "pointers to go by, so " BUILD_WITH_FRAME_POINTERS ".",
                              "Record with '" REC_NAME
                              " --call-graph auto', or " BUILD_WITH_FRAME_POINTERS "."},
    [CUT_JVM_FRAME_POINTER] = {"jvm_frame_pointer", "a runtime's code keeps no frame pointer",
                               "Start the runtime with its option that keeps frame pointers."},
    [CUT_BAD_FRAME] = {"bad_frame", "a frame led out of the stack or the code",
                       "That happens in the middle of a switch of stacks, and in assembly whose "
                       ".cfi directives are wrong."},
    [CUT_NO_USER_STATE] = {"no_user_state", "the kernel gave no user stack",
                           "That is normal for a task that is starting or exiting."},
    [CUT_MASKED] = {"masked", "an unwind rule needs a number that the mask dropped",
                    "Only --call-graph dwarf keeps it, together with all the stack's data."},
    [CUT_MASK_IN_DOUBT] = {"mask_in_doubt", "the mask did not yet know all of the program's code",
                           "That lasts only a moment after records of mappings were lost."},
    [CUT_STACK_SWITCH] = {"stack_switch", "the callers are on another stack",
                          "Only frame pointers lead there, so " BUILD_WITH_FRAME_POINTERS ".",
                          "Only frame pointers lead there, so " BUILD_WITH_FRAME_POINTERS
                          " and record with --call-graph auto."},
    [CUT_BELOW_STACK] = {"below_stack", "assembly keeps its frame below the stack pointer",
                         "No copy reaches there. The function's own count is still right."},
    [CUT_ABSENT_PAGE] = {"absent_page", "the copy stopped at a page that was not in memory",
                         "A large local array leaves such pages untouched. Build the code with "
                         "-fstack-clash-protection, which touches them."},
    [CUT_SKID] = {"skid", "the function had returned before the kernel took its stack",
                  "That comes with precise events. For all callers, leave out the event's 'p'."},
    [CUT_INTERPRETER] = {"interpreter",
                         "an interpreter's frames could not be followed to their root",
                         "At most 1,024 are read for each sample."},
    [CUT_RUNTIME_FRAME] =
        {"runtime_frame", "a runtime was making or replacing a frame",
         "That happens while it deoptimises a method, or unwinds for an exception."},
    [CUT_CALLERS_ON_HEAP] =
        {"callers_on_heap", "the callers were on the heap",
         "A virtual thread that is resumed gets its callers back only as it returns to them."},
};

const char *stack_cut_key(enum stack_cut cut)
{
    return causes[cut].key;
}

const char *stack_cut_reason(enum stack_cut cut)
{
    return causes[cut].reason;
}

static bool copy_could_be_larger(const struct tape_header *header)
{
    array_each (event, &header->events)
        if (event->sample_stack_user >= LARGEST_USEFUL_COPY_BYTES)
            return false;
    return true;
}

const char *stack_cut_advice(enum stack_cut cut, const struct tape_header *header)
{
    if (cut == CUT_COPY_TOO_SMALL && copy_could_be_larger(header))
        return "Record with '" REC_NAME " --stack-size 64K'.";
    if (header->call_graph != CALL_GRAPH_AUTO && causes[cut].advice_without_default)
        return causes[cut].advice_without_default;
    return causes[cut].advice;
}
