/* The options of --live. */
#pragma once

#include "format/support/options.h"
#include "report/live/live.h"

struct live_settings {
    bool wanted;
    struct live_options options;
    string_array words; /* the options as they were typed, to show in a command */
};

extern const struct option_group live_option_group;

/* Whether the operands are a command, which has options of its own. */
bool asks_for_live(int argc, char **argv);

struct settings;

/* Once all options are in. Takes those for rec out of the given ones, the target among them. */
bool live_settings_finish(struct settings *settings, struct error *err);
void live_settings_free(struct live_settings *live);
