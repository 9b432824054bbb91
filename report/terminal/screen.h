/* The whole terminal, through ncurses. There is one, and it is restored however rpt ends. */
#pragma once

#include "report/writer/flame.h"

/* A key is a character, or one of these. */
enum {
    PRESSED_NOTHING = -1,
    PRESSED_HANGUP = -2, /* the terminal has gone */
    PRESSED_RESIZE = -3,
    PRESSED_UP = -4,
    PRESSED_DOWN = -5,
    PRESSED_LEFT = -6,
    PRESSED_RIGHT = -7,
    PRESSED_PAGE_UP = -8,
    PRESSED_PAGE_DOWN = -9,
    PRESSED_HOME = -10,
    PRESSED_END = -11,
    PRESSED_BACK_TAB = -12,
    PRESSED_F1 = -13,
    PRESSED_BACKSPACE = -14,
    PRESSED_ENTER = '\n',
    PRESSED_ESCAPE = 27,
};

#define CONTROL(letter) ((letter) - 'a' + 1)

struct look {
    enum style style; /* until the text's own codes, from put_styled(), change it */
    bool reversed, underlined;
    bool is_box; /* of a flame graph: it has a background instead of a style */
    enum flame_hue hue;
    unsigned shade;
};

/* Fails unless standard output is a terminal that will do. `option` is the one that needs it. */
bool screen_check(const char *option, struct error *err);
/* After screen_check(). */
bool screen_open(struct error *err);
/* Does nothing unless it is open. */
void screen_close(void);

struct terminal screen_terminal(void);

/* Waits for ever if `timeout_ms` is negative. */
int screen_read_key(int timeout_ms);

void screen_erase(void);
/*
 * Draws printable `text` up to its first newline, and fills up `width` columns. Gives the columns
 * that the text took.
 */
size_t screen_put(size_t y, size_t x, size_t width, const char *text, struct look look);
/* Sends what has changed. The cursor shows only if `x` is not 0. */
void screen_show(size_t y, size_t x);
/* Makes the next screen_show() send everything. */
void screen_repaint(void);
