/* Names from a recording, in the forms that several exports need. */
#pragma once

#include <jansson.h>

#include "format/profile.h"
#include "format/support/hash.h"

/* Appends `name` as one element of a list that semicolons separate: its own become colons. */
void name_put_folded(struct buffer *out, const char *name);

/* The id in `strings` of `text` on one line, without control characters. */
uint32_t name_intern_printable(struct interner *strings, const char *text);

/* The same as a JSON string. Viewers would pass control characters on, some to a terminal. */
json_t *name_json(const char *text) NEVER_NULL;

/* Never empty: a thread whose name is unknown has its process's, or "[unnamed]". */
const char *thread_name(const struct profile *profile, uint32_t thread);

/* What the first recording was of, on one line. The caller frees it. */
char *profile_title(const struct profile *profile) NEVER_NULL;
json_t *profile_title_json(const struct profile *profile) NEVER_NULL;

/* Whether a process's pid needs its host beside it. */
bool profile_has_several_hosts(const struct profile *profile);
