/* The selections and panes that were shown lately, so that going back to one takes no time. */
#pragma once

#include "report/terminal/pane.h"

struct loaded_screen {
    const struct report *report;
    const struct view *view;
    const char *messages; /* what rpt would have printed on standard error */
};

/* Where selections come from. `words` are arguments of rpt's. */
struct screen_loader {
    void *context;
    struct loaded_screen *(*load)(void *context, const string_array *words, struct error *err);
    void (*unload)(struct loaded_screen *loaded);
};

/* The caller sets the first two fields, and zeroes the rest. */
struct pane_cache {
    struct screen_loader loader;
    struct command_base base;
    ARRAY(struct cached_selection) selections; /* the latest last */
    struct bookmark bookmarks[SCREEN_END];
};

/* The pane lasts until the next call. `*messages` are those of its loading. */
struct pane *pane_cache_get(struct pane_cache *cache, const struct place *place,
                            const char **messages, struct error *err);
/* After pane_cache_get() of `place`: starts on that selection's slow panes, in the background. */
void pane_cache_prepare(struct pane_cache *cache, struct place place, struct terminal terminal);
bool pane_cache_has(const struct pane_cache *cache, const struct place *place);

/* For when the samples have changed. The bookmarks stay. */
void pane_cache_empty(struct pane_cache *cache);
void pane_cache_free(struct pane_cache *cache);
