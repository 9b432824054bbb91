/* Lets a test act while a workload stands still. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

enum { WORK_US = 200000 };

/* Creates the file "ready", and waits for the file "go". */
static inline void wait_at_gate(void)
{
    close(open("ready", O_WRONLY | O_CREAT, 0666));
    while (access("go", F_OK) != 0)
        usleep(50000);
}
