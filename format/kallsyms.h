/* The lines of /proc/kallsyms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The file has no sizes. Where the next symbol is further off than this, other code may lie. */
enum { KALLSYMS_MAX_FUNCTION_BYTES = 128 << 10 };

struct kallsyms_line {
    uint64_t address; /* 0 if the kernel hides its addresses from the reader */
    char type;        /* as nm shows it */
    const char *name;
    const char *module; /* "" in the kernel itself */
};

/* False if `text` is not such a line. It is cut into its words, and `line` points into it. */
bool kallsyms_parse_line(char *text, struct kallsyms_line *line);

/* Any other line only ends the function before it. */
bool kallsyms_is_function(const struct kallsyms_line *line);
