#include <signal.h>

#include "format/support/memory.h"
#include "report/command/run.h"

int main(int argc, char **argv)
{
    /* A closed pipe and a file size limit are then errors like any other, with a clean end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    memory_tune_for_speed();
    return report_run(argc, argv);
}
