/* Extended regular expressions that match by character, in time that is linear in the text. */
#pragma once

#include "format/support/error.h"

struct name_regex;

/* Refuses what could take longer: back-references, and huge counts of repetitions. */
struct name_regex *name_regex_new(const char *pattern, struct error *err);
void name_regex_free(struct name_regex *regex);

/* Whether it matches any part of `text`. Bytes that are not UTF-8 read as "\xNN", as they are
 * shown. */
bool name_regex_matches(const struct name_regex *regex, const char *text);
/* Whether the pattern has a literal bracket, and so may be about a function's parameters. */
bool name_regex_has_bracket(const struct name_regex *regex);
