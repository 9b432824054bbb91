/*
 * Different functions may have one name: overloads, or static functions of two files. Those get
 * longer names, and only as long as it takes: "scale(int)", "init (a.c)", "init (a.c:12)". Rows
 * that then share an image's name and their own are one function: its pieces and inlined copies.
 */
#pragma once

#include "format/profile.h"

/* The profiles get the same names for the same functions. It may be done again, with others. */
void function_names_settle(struct profile *const *profiles, size_t count);

/* Appends its name with the parameters. False, having appended nothing, if they are not known. */
bool function_put_full_name(const struct profile_function *function, struct buffer *out);
/* Whether `text` is any of the longer names that the function can get. */
bool function_has_long_name(const struct profile_function *function, const char *text);
