/* conv: from tapes to a profile. */
#include <errno.h>
#include <signal.h>

#include "convert/run.h"
#include "format/support/memory.h"

/* libdw does not check some of its allocations, and then crashes or fails an assertion. */
static void on_crash(int signal_number)
{
    if (errno == ENOMEM)
        out_of_memory();
    raise(signal_number);
}

int main(int argc, char **argv)
{
    const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND};

    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
    memory_tune_for_speed();
    return convert_run(argc, argv);
}
