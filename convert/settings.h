/* conv's command line. */
#pragma once

#include "convert/conversion.h"
#include "convert/store/tables.h"

struct settings {
    struct console console;
    struct conversion_options conversion;
    string_array inputs;
    struct excerpt excerpt;
    bool check, dump;
    struct store_options store;

    uint64_t jobs;
    const char *session_dir;
    string_array own_strings;
};

/* Fills in the defaults too. `settings` needs settings_free() even after a failure. */
bool settings_parse(struct settings *settings, int argc, char **argv, struct error *err);
void settings_free(struct settings *settings);
