/* The lines of /proc/PID/maps, and the kernel's way of spelling the path of a mapped file. */
#pragma once

#include "format/tape.h"

/* The kernel's own records give this path to private memory that has no file. */
#define ANONYMOUS_PATH "//anon"

struct maps_line {
    struct tape_mapping mapping; /* spelt as in the kernel's own records, and without a build id */
    bool executable;
};

/* False if `text` is not a line of a maps file. It is changed, and the path may point into it. */
bool maps_line_parse(char *text, struct maps_line *line);

/*
 * Parses the next line of a maps file's whole text, and moves `*text` past it. Malformed lines are
 * skipped. False at the end. The text is changed, and the path may point into it.
 */
bool maps_next_line(char **text, struct maps_line *line);

/*
 * Appends the executable mappings of a maps file's whole text, which is changed, with copies of
 * their paths. It also finds those that are copies of a file's code.
 */
void maps_add_code(char *text, struct tape_process *process);

/* Whether a mapped file of this name is a jitdump, "jit-PID.dump". */
bool path_is_jitdump(const char *path);

/* Whether the path ends in " (deleted)". The kernel adds that, but a file may be named so too. */
bool path_marked_deleted(const char *path);
/* The length of the path without that mark. */
size_t path_unmarked_length(const char *path);
/* A copy of the path without that mark, for the caller to free. */
char *path_unmarked(const char *path) NEVER_NULL;
