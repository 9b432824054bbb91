/* rec's command line. */
#pragma once

#include "record/attach/plan.h"
#include "record/bundle/manager.h"
#include "record/count/count.h"
#include "record/events/query.h"

struct settings {
    struct console console;
    struct target_request target;
    struct sampling_request sampling;
    struct output_settings output;
    struct bundle_settings bundle;
    uint64_t duration_ns;
    string_array labels;
    string_array arguments; /* what may be recorded of `argv` */
    struct count_request count;
    struct event_query query; /* the command's words are then its own */
    const char *vmlinux;
};

/* Strings point into `argv`. `settings` needs settings_free() even after a failure. */
bool settings_parse(struct settings *settings, int argc, char **argv, struct error *err);
void settings_free(struct settings *settings);
