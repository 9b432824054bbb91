/* What sets one side of a report apart: its window, its hosts, and the tapes that hold those. */
#pragma once

#include "report/command/settings.h"
#include "report/history/time_window.h"
#include "report/source/tape_history.h"

/* Starts zeroed. */
struct history_side {
    struct tape_history tapes; /* of the folders that are read as a history */
    struct time_window window;
    /* The command line's, with this side's window, hosts and labels. It borrows their patterns. */
    struct filter filter;
    pattern_array labels;
    char *window_text, *base_text;
    bool is_base;
    bool is_still_recording; /* the tapes that are unfinished are all open */
};

void history_side_free(struct history_side *side);

/* If `folder` is to be read as a history, adds its tapes and sets `*taken`. */
bool history_side_take_folder(struct history_side *side, const char *folder, bool was_named,
                              const struct settings *settings, bool *taken, struct error *err);

/* Sets `filter`, but for its window. */
void history_side_choose_hosts(struct history_side *side, const struct settings *settings);

/*
 * Sets `window`. `tapes` and `files` may tell which day a time of day is of. A base also goes by
 * `current`, which is NULL for the other side.
 */
bool history_side_find_window(struct history_side *side, const struct history_side *current,
                              const struct tape_history *tapes, const struct sources *files,
                              const struct settings *settings, struct error *err);
/* Puts `window` into the filter. */
void history_side_apply_window(struct history_side *side);

/* Takes the hosts and the window of `first`, which must outlive `side`, and the rest anew. */
void history_side_repeat(struct history_side *side, const struct history_side *first,
                         const struct settings *settings);

/* Adds the profiles of those of `tapes` that the filter needs to `sources`. Fails if none. */
bool history_side_prepare(struct history_side *side, const struct tape_history *tapes,
                          const struct settings *settings, bool distrusts_cache,
                          struct sources *sources, struct error *err);

/* Scales a base's selection to the other's length, and says so in its filter. */
bool history_side_scale(struct history_side *base, struct selection *before,
                        const struct selection *after, const struct settings *settings,
                        struct error *err);
