/* Finding a profile's source file on this machine, and judging whether it is the one compiled. */
#pragma once

#include "report/view/view.h"

struct source_file {
    char *path;         /* where it was found; NULL if it was not */
    const char *doubt;  /* why it may not be the one that was compiled; or NULL */
    string_array lines; /* with tabs expanded */
};

void source_file_load(struct source_file *source, const struct profile_file *file,
                      const struct view_options *options);
void source_file_free(struct source_file *source);
