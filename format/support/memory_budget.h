/* A bound on the memory that an untrusted file can make its reader allocate. */
#pragma once

#include <stddef.h>

#include "format/support/error.h"

/* Takes `bytes` from what a file may make its reader allocate, or fails if less is left. */
bool budget_spend(size_t *budget_bytes, size_t bytes, struct error *err);
