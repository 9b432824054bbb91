/* perf.data, as a source for the two passes. */
#pragma once

#include "convert/input/recording.h"

/* What is whole in a cut or unfinished file is read, and the rest is noted in the health. */
struct recording *perf_source_read(const struct input_file *file, const struct console *console,
                                   struct error *err);

/* Calls `visit` for each of the kernel's records, in file order, for --dump. */
bool perf_source_visit(const struct input_file *file,
                       void (*visit)(void *context, const struct kernel_record *record),
                       void *context, struct error *err);
