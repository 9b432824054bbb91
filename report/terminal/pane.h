/* The body of one screen, for one selection. Most are a view's table in a list. */
#pragma once

#include "report/terminal/list.h"
#include "report/terminal/place.h"

/* What a screen remembers from one selection to the next. It goes by names, not by rows. */
struct bookmark {
    struct list_mark mark;
    /* Of a tree: the nodes that the user opened or closed, and the rule for the others. */
    struct id_map openings;
    enum { OPEN_HOT, OPEN_ALL, OPEN_NONE } rule;
    unsigned version;
    /* Of a flame graph: the ids down to the cursor, and how many of those are at full width. */
    u64_array path;
    size_t zoom_depth;
};

void bookmark_free(struct bookmark *bookmark);

/* What a row is about. The strings last until the pane is next filled. */
struct row_subject {
    const char *symbol, *image; /* a function, or an image alone; or NULL */
    uint64_t line;
    enum narrowing narrowing; /* the filter for the row's thread, process or such; or NARROW_END */
    char value[256];
};

struct pane {
    const struct pane_type *type;
    const struct view *view;
    struct view_options options;
    struct report report; /* has those options */
    struct bookmark *bookmark;
    char *filled_for;
    struct table table;
    struct list list;
    void *state; /* the type's own */
};

/* Whatever is NULL is as for any list. */
struct pane_type {
    /* Fills the table, and sets the list. Without a mark, the cursor stays where this puts it. */
    bool (*fill)(struct pane *pane, const struct place *place, struct error *err);
    void (*free_state)(void *state);
    /* Returns whether it took the key. */
    bool (*press)(struct pane *pane, int key);
    /* As list_find(). */
    bool (*find)(struct pane *pane, const struct search *search, int step);
    void (*draw)(struct pane *pane, size_t y, size_t height, const struct search *search);
    void (*subject)(struct pane *pane, struct row_subject *subject);
    const char *hints; /* its most useful keys */
};

extern const struct pane_type tree_pane, callers_pane, flame_pane, source_pane;

/* `report` and `bookmark` outlive it. `view` is the one that the report was loaded for. */
struct pane *pane_new(enum screen_kind kind, const struct report *report, const struct view *view,
                      struct bookmark *bookmark);
void pane_free(struct pane *pane);

/* Makes it show `place`, at its bookmark. That is quick if it showed the same before. */
bool pane_show(struct pane *pane, const struct place *place, struct terminal terminal,
               struct error *err);

bool pane_press(struct pane *pane, int key);
bool pane_find(struct pane *pane, const struct search *search, int step);
void pane_draw(struct pane *pane, size_t y, size_t height, const struct search *search);
struct row_subject pane_subject(struct pane *pane);

/* For types: a view's table, afresh. */
bool pane_tabulate(struct pane *pane, struct error *err);
