/* The code that the kernel maps into every process. */
#pragma once

#include "record/bundle/access/locate.h"
#include "record/bundle/outbox.h"

/* The recorder's own serves for every process of its class. */
void vdso_put_own(struct outbox *outbox);
/* Reads the 32-bit one from a process's memory. False if that is gone, or may not be read. */
bool vdso_put_of_process(struct outbox *outbox, const struct mapped *mapped);
