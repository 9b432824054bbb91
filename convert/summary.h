/* What conv says of its inputs and its result. */
#pragma once

#include "convert/assemble/assembly.h"

/* Fails with what is wrong, if the recording is damaged or unfinished. */
bool summary_is_whole(const struct recording *recording, struct error *err);

/* Warns of damage and losses. */
void summary_warn(const struct recording *recording, const struct console *console);

/* The hot images that lack names, with their cures; then the totals and the next command. */
void summary_print(const struct assembly *assembly, const char *output, bool for_report,
                   const struct console *console);

/* Of the files of a recording, the one that is at fault; else the first. */
const char *summary_file_to_blame(const struct recording *recording);
