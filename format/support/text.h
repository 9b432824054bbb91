/* Text from a recording is any bytes at all. These helpers make it safe to show. */
#pragma once

#include "format/support/buffer.h"

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline bool same_string(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* What follows the last slash. */
const char *path_base_name(const char *path);

/* The length of the well-formed UTF-8 character at `text`, or 0 if there is none. */
size_t utf8_decode(const char *text, uint32_t *code_point);

/* Appends `text` as valid UTF-8: each byte that is not becomes \xNN. */
void text_put_utf8(struct buffer *out, const char *text);
/* The same, and on one line: control and direction characters become \n, \t, \xNN or \uNNNN. */
void text_put_printable(struct buffer *out, const char *text);
/* Appends `text` as one word of a shell command, in quotes if it needs them. */
void text_put_shell_word(struct buffer *out, const char *text);
/* The same as a string, for the caller to free. */
char *text_shell_word(const char *text) NEVER_NULL;

/* The edits between two words, for "did you mean". */
size_t text_distance(const char *a, const char *b);
