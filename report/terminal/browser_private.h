/* What the browser's keys and its drawing share. */
#pragma once

#include "report/terminal/browser.h"

struct step {
    struct place place;
    struct list_mark mark;
};

/* Prose that lies over the screen, such as the list of keys. */
struct overlay {
    bool is_open;
    struct table table;
    struct list list;
};

struct browser {
    struct pane_cache cache;
    enum profile_depth depth;
    struct place place;
    ARRAY(struct step) steps; /* that led here, for going back */
    struct interner strings;  /* of places */

    struct pane *pane;    /* that was drawn last; NULL if there was none to show */
    struct buffer header; /* as a text report of it would have */
    uint64_t slowest_ns;  /* that a screen has taken to make */
    bool was_drawn;

    struct overlay overlay;
    struct search search;
    bool is_typing;
    struct buffer typed, message, state;
};

static inline bool is_live(const struct browser *browser)
{
    return browser->cache.base.live_options;
}

/* Empties and opens it. */
void overlay_open(struct overlay *overlay);
/* With a `title`, a new section starts. */
void overlay_add(struct overlay *overlay, const char *title, const char *name, const char *value);
/* Sets its list, once it has all its rows. */
void overlay_fit(struct overlay *overlay);
void overlay_close(struct overlay *overlay);
