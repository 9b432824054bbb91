/* Node.js names its code only if it was started with flags, which it also takes from a variable. */
#include "format/support/text.h"
#include "record/runtime/interface/runtime.h"

/* Without it, all functions that are still interpreted run in one piece of code. */
#define NAMES_INTERPRETED "--interpreted-frames-native-stack"

static bool is_own_file(const char *name)
{
    return same_string(name, "node") || same_string(name, "nodejs") ||
           starts_with(name, "libnode.so");
}

/* The jitdump has lines and exact times. The map stands in where the folder cannot be written. */
static void add_variables(const struct runtime_launch *launch UNUSED, string_array *variables)
{
    const char *own = or_empty(getenv("NODE_OPTIONS"));

    if (!strstr(own, "--perf-"))
        array_push(variables,
                   string_printf("NODE_OPTIONS=--perf-prof --perf-basic-prof " NAMES_INTERPRETED
                                 "%s%s",
                                 *own ? " " : "", own));
}

const struct known_runtime known_node = {
    .is_own_file = is_own_file,
    .noun = "Node.js",
    .option = "--runtimes",
    .its_code = "JavaScript functions",
    .add_variables = add_variables,
    .own_option = "--perf-",
    .leftovers =
        (const char *const[]){"perf-PID.map", "jit-PID.dump", "isolate-0x*-PID-v8.log", NULL},
    .how_to_start = "Start it with NODE_OPTIONS='--perf-basic-prof " NAMES_INTERPRETED "'",
};
