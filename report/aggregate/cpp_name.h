/* The brackets and the boilerplate of a demangled name. */
#pragma once

#include "format/support/buffer.h"

/* The length of a run at `text` whose brackets enclose nothing that could be left out, or 0. */
size_t literal_length(const char *text);
/* The bracket that closes the one before `text`, or the end. */
const char *closing_bracket(const char *text);

/* Appends a C++ name as programmers write it: std::string, and no default template arguments. */
void put_simplified_name(struct buffer *out, const char *name);
