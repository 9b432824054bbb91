/* The command line as it was typed, for whatever shows the user a command of its own. */
#pragma once

#include "format/support/array.h"
#include "format/support/text.h"

enum given_role {
    GIVEN_VIEW,    /* --tree, --html */
    GIVEN_DISPLAY, /* --inlines, --top, --source-dir */
    GIVEN_FILTER,  /* --pid, --event, --hide-kernel */
    GIVEN_DIFF,    /* --diff, --by-share */
    GIVEN_OUTPUT,  /* --output, --format, --quiet, --fail-above */
    GIVEN_OTHER,   /* such as where the profiles come from */
};

/* The strings last as long as the command line. */
struct given_option {
    const char *name;  /* the long one, without its dashes */
    const char *value; /* NULL if there is none */
    enum given_role role;
};

struct given {
    ARRAY(struct given_option) options;
    string_array operands; /* OProfile's specifications too */
};

static inline bool given_has(const struct given *given, const char *name)
{
    array_each (option, &given->options)
        if (same_string(option->name, name))
            return true;
    return false;
}
