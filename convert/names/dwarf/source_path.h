/* One spelling for a source file, however each unit reached it. */
#pragma once

#include "format/support/memory.h"

/* Each part is relative to those before it, unless it is absolute. The caller frees the result. */
char *source_path_join(const char *base, const char *folder, const char *name) NEVER_NULL;
