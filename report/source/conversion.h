/* Getting the profile of a recording, from the conv that is installed beside this program. */
#pragma once

#include "format/input_file.h"
#include "format/support/console.h"

struct converted {
    char *name; /* the profile's path; or, if it has none, what to call it. The caller frees it */
    int fd;     /* the profile, if it has no path; else -1 */
};

/*
 * Uses the profile that conv made of these very files, if there is one. Otherwise it runs conv,
 * whose messages and progress go to standard error. The profile of a single tape is kept beside it
 * for the next report, where that is possible without replacing one of `in_use`.
 */
bool convert_tapes(const string_array *tapes, const string_array *in_use,
                   const struct console *console, struct converted *converted, struct error *err);

/* Returns an unnamed file with the profile of what came from a pipe, or -1. */
int convert_pipe(const struct input_file *copy, const struct console *console, struct error *err);

/* The path of the profile that conv made of these very files, for the caller to free; or NULL. */
char *profile_made_of(const string_array *tapes);

/* Since the epoch. A zeroed one is all the time. */
struct conversion_window {
    uint64_t from_ns, to_ns;
};

/*
 * Returns an unnamed file with a profile that holds at least the window, or -1. conv prints only
 * errors, since the report tells the rest. Any thread may call it.
 */
int convert_for_history(const string_array *tapes, struct conversion_window window,
                        const struct console *console, struct error *err);
