/*
 * The screens of --browse and --live. The caller opens the terminal, runs the loop, and says where
 * selections come from.
 */
#pragma once

#include "report/terminal/pane_cache.h"

struct browser;

/* What a key asks of the caller. All but the first two come only with --live. */
enum request { REQUEST_NONE, REQUEST_QUIT, REQUEST_PAUSE, REQUEST_SAVE, REQUEST_OUTPUT };

/* What `base` and `start` point to outlives the browser. */
struct browser *browser_new(struct screen_loader loader, struct command_base base,
                            const struct place *start);
void browser_free(struct browser *browser);

/* Loads the functions, for before the terminal is opened: a wrong file is then a plain error. */
bool browser_load(struct browser *browser, struct error *err);

void browser_draw(struct browser *browser);
/* Call browser_draw() between keys, since they act on what it showed. */
enum request browser_press(struct browser *browser, int key);

/* For the last line, until the next key. */
void browser_say(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);
/* Lays `text` over the screen, with its end in view. */
void browser_show_text(struct browser *browser, const char *title, const char *text);

/* The rest is for --live. */

enum profile_depth { PROFILE_NONE, PROFILE_WITH_NAMES, PROFILE_WITH_LINES };

/* Until the first call, it has nothing to load. */
void browser_set_profile(struct browser *browser, enum profile_depth depth);
bool browser_needs_lines(const struct browser *browser);
/* Such as "Paused", for the last line. Returns whether it has changed. */
bool browser_set_state(struct browser *browser, const char *state);
