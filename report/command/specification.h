/* OProfile's profile specifications among rpt's operands. */
#pragma once

#include "report/command/settings.h"

/* "image:libc*", "tgid:4121", a brace... */
bool is_specification(const char *word);

/* Turns the operands that are specifications or binaries into filters, sessions and a base. */
bool take_specifications(struct settings *settings, struct error *err);
