/* The two passes, from recordings to a profile on disk. */
#pragma once

#include "convert/inputs.h"
#include "convert/names/image.h"

struct conversion_options {
    const char *output;
    uint64_t fingerprint; /* of the input files, before they were read */
    struct image_search search;
    size_t jobs;
    bool strict;
    bool for_report;      /* rpt runs it, so there is no next step to name */
    bool without_summary; /* the profile is one of many, and its reader tells what it lacks */
};

/* Uses up the inputs' histories. It warns of what is missing, and ends with a summary. */
bool convert(struct inputs *inputs, const struct conversion_options *options,
             const struct console *console, struct error *err);
