#include "report/aggregate/health/health.h"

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
    [UNNAMED_IN_DOUBT] = {"in_doubt",
                          "records of mappings were lost, or the program was moving its code",
                          "After a loss, record again with a larger --ring-size; after a cut, "
                          "convert the whole file."},
    [UNNAMED_GENERATED] = {"generated", "no perf map or jitdump describes the generated code",
                           "Have the runtime write one, and record with the bundle on."},
    [UNNAMED_REPLACED] = {"replaced",
                          "generated code was replaced, and its runtime did not say when",
                          "Have the runtime write a jitdump, which tells the time of each change; "
                          "give perf record -k mono."},
    [UNNAMED_INTERPRETED] =
        {"interpreted", "an interpreter's code could not be read",
         "That happens while a function is being freed, and where its memory is swapped out."},
    [UNNAMED_KERNEL_HIDDEN] =
        {"kernel_hidden", "the kernel's symbols were hidden",
         "Record as root, with kernel.kptr_restrict below 2; or give " CONV_NAME " --vmlinux."},
    [UNNAMED_GUEST] = {"guest", "they are in a virtual machine or its hypervisor",
                       "Record inside the guest."},
    [UNNAMED_BAD_RECORD] = {"bad_record", "their records could not be read",
                            "Check the tape with '" CONV_NAME " --check'."},
};
