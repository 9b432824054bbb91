/* Where the user is in the browser, and the rpt command that prints the same. */
#pragma once

#include "report/view/view.h"

enum screen_kind {
    SCREEN_FUNCTIONS,
    SCREEN_LINES,
    SCREEN_ADDRESSES,
    SCREEN_IMAGES,
    SCREEN_TREE,
    SCREEN_BOTTOM_UP,
    SCREEN_CALLERS,
    SCREEN_FLAME,
    SCREEN_THREADS,
    SCREEN_PROCESSES,
    SCREEN_CPUS,
    SCREEN_CGROUPS,
    SCREEN_HOSTS,
    SCREEN_WAITS,
    SCREEN_WAKERS,
    SCREEN_HEALTH,
    SCREEN_TIMELINE,
    SCREEN_CORES,
    SCREEN_OUTLIERS,
    SCREEN_SOURCE,
    SCREEN_END,
};

struct screen_traits {
    const char *title;
    char key;            /* screens of one key take turns; 0 if it has none */
    const char *options; /* that ask for its view */
    /* Screens with a view can share one selection, by stack. The others each load their own. */
    const struct view *view;
    bool needs_lines, of_waits, without_diff;
};

extern const struct screen_traits screen_traits[SCREEN_END];

enum narrowing {
    NARROW_TID,
    NARROW_PID,
    NARROW_COMM,
    NARROW_CPU,
    NARROW_CGROUP,
    NARROW_HOST,
    NARROW_IMAGE,
    NARROW_FOCUS,
    NARROW_AND_FOCUS,
    NARROW_LAST_AND_FOCUS = NARROW_AND_FOCUS + MAX_FOCUS_CLAUSES - 2,
    NARROW_IGNORE,
    NARROW_EVENT,
    NARROW_END,
};

/* It borrows its strings. */
struct place {
    enum screen_kind kind;
    /* Each is NULL, or replaces the option of the command line. --and-focus and --ignore add to it.
     */
    const char *narrowings[NARROW_END];
    bool hide_kernel, inlines, inclusive, assembly;
    const char *symbol, *image; /* whose callers or source show; NULL for the hottest */
    uint64_t line;              /* of the source, to start at; or 0 */
};

/* The command line, which each place's command is made from. */
struct command_base {
    const struct given *given;
    /* Only with --live: the words for the target, which are left out when a screen is loaded. */
    const string_array *live_options, *live_command;
};

/* The screen for a view of the command line; SCREEN_END if there is none. */
enum screen_kind screen_for_view(const struct view *view, bool inverted);

/* Appends the arguments that load what the place shows; if `shared`, those of its tree instead. */
void place_load_words(const struct place *place, const struct command_base *base, bool shared,
                      string_array *words);
/* Appends the command, quoted for a shell. */
void place_put_command(struct buffer *out, const struct place *place,
                       const struct command_base *base);
