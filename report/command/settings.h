/* rpt's command line. */
#pragma once

#include "format/support/console.h"
#include "report/command/history_options.h"
#include "report/command/live_options.h"
#include "report/writer/writer.h"

struct settings {
    struct console console;
    const struct view *view, *last_noted_view;
    const struct writer *writer; /* NULL: the view's table is printed in --format */
    struct view_options options;
    struct filter filter;
    bool global_percent;

    string_array operands; /* profiles and folders */
    const char *session_dir;
    unsigned sessions, base_sessions; /* masks of enum session */
    const char *output;               /* "-" is standard output */
    bool open;                        /* show the page in a browser */
    bool no_pager;
    bool browse;
    struct live_settings live;

    const char *base; /* --diff */
    struct diff_options diff;
    bool has_limit;
    double limit_percent; /* --fail-above */

    struct history_options history;
};

static inline bool settings_compare(const struct settings *settings)
{
    return settings->base || history_has_base(&settings->history);
}

/* `settings` points into `argv`, and needs settings_free() even after a failure. */
bool settings_parse(struct settings *settings, int argc, char **argv, struct error *err);
void settings_free(struct settings *settings);
