/* A command line from a table: one row gives an option's spelling, its effect and its help. */
#pragma once

#include "format/support/array.h"
#include "format/support/console.h"

/* Stores `value`, which is NULL for an option without one. Errors become usage errors. */
typedef bool option_setter(void *field, const char *value, struct error *err);

struct option_row {
    const char *name; /* NULL in a heading, or for a letter that has no long form */
    char letter;
    const char *value;  /* "FILE"; "[FILE]" if it may be left out; NULL if there is none */
    option_setter *set; /* NULL in a heading */
    size_t offset;      /* of `field` in the settings; with 0, a setter reaches all of them */
    const char *help;   /* NULL keeps the row out of --help */
    /* Whether the next word is the value of an option whose value may be left out. */
    bool (*takes_word)(const char *word);
    /* Alone with `offset`: these rows stand here, and their offsets count from that one. */
    const struct option_group *group;
};

struct option_group {
    const struct option_row *rows;
    size_t row_count;
};

struct command_line {
    const char *tool;
    const char *usage;    /* printed above the options */
    const char *examples; /* printed below them */
    const struct option_row *rows;
    size_t row_count;
    bool ends_at_operand; /* all from the first operand on is operands */
    /* If it is not NULL, it is told of each option once that has been applied. */
    void (*note)(void *settings, const struct option_row *row, const char *value);
};

/*
 * Applies `argv` to `settings`, and collects the operands, which point into `argv` and are followed
 * by a NULL that is not counted. --help and --version print and exit.
 */
bool options_parse(const struct command_line *line, int argc, char **argv, void *settings,
                   string_array *operands, struct error *err);

option_setter option_flag;     /* bool */
option_setter option_string;   /* const char *, not empty */
option_setter option_strings;  /* string_array, pointing into argv */
option_setter option_number;   /* uint64_t, above 0 */
option_setter option_duration; /* uint64_t nanoseconds, above 0 */
option_setter option_size;     /* uint64_t bytes, above 0 */
option_setter option_ignored;

/* For setters: the index of `value` among `words`, which end with NULL. */
bool option_choice(const char *value, const char *const *words, unsigned *index, struct error *err);

/* `name` inside the folder given by --session-dir, which may be NULL. The caller frees it. */
char *session_path(const char *session_dir, const char *name) NEVER_NULL;
