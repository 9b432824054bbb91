/* The code that the kernel maps into every process. */
#pragma once

#include "record/bundle/context/context.h"
#include "record/bundle/opener/locate.h"

/* The recorder's own serves for every process of its class. */
void vdso_put_own(const struct bundle_context *context);
/* The 32-bit one, from a process's memory. False if that is gone, or may not be read. */
bool vdso_put_of_process(const struct bundle_context *context, const struct mapped *mapped);
