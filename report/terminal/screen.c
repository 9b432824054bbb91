#include "report/terminal/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <wchar.h>

#include "format/support/console.h"
#include "format/support/text.h"
#include "report/terminal/rescue.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <term.h>

enum { ESCAPE_DELAY_MS = 25, SHADES = 3, RICH_COLOURS = 256 };
enum { PAIR_RED = 1, PAIR_YELLOW, PAIR_GREEN, FIRST_BOX_PAIR };

static struct {
    SCREEN *curses;
    FILE *keyboard;
    bool colour, unicode;
    char undoing[256]; /* the codes that give the terminal back */
} screen;

static void choose_colours(void)
{
    static const short rich[HUE_END][SHADES] = {
        [HUE_NATIVE] = {215, 222, 221}, [HUE_KERNEL] = {111, 117, 153},
        [HUE_JIT] = {114, 151, 120},    [HUE_NEUTRAL] = {250, 252, 248},
        [HUE_GREW] = {210, 203, 217},   [HUE_SHRANK] = {111, 117, 75},
    };
    static const short plain[HUE_END] = {COLOR_YELLOW, COLOR_CYAN, COLOR_GREEN,
                                         COLOR_WHITE,  COLOR_RED,  COLOR_CYAN};

    screen.colour = stream_takes_colour(stdout) && has_colors() && start_color() == OK &&
                    use_default_colors() == OK;
    if (!screen.colour)
        return;
    init_pair(PAIR_RED, COLOR_RED, -1);
    init_pair(PAIR_YELLOW, COLOR_YELLOW, -1);
    init_pair(PAIR_GREEN, COLOR_GREEN, -1);
    for (int hue = 0; hue < HUE_END; hue++)
        for (int shade = 0; shade < SHADES; shade++)
            init_pair((short)(FIRST_BOX_PAIR + hue * SHADES + shade), COLOR_BLACK,
                      (short)(COLORS >= RICH_COLOURS ? rich[hue][shade] : plain[hue]));
}

/* Appends the terminal's code, without the delays that its description may ask for. */
static void put_capability(struct buffer *out, const char *name)
{
    const char *code = tigetstr(name);

    for (; code && code != (char *)-1 && *code; code++)
        if (starts_with(code, "$<") && strchr(code, '>'))
            code = strchr(code, '>');
        else
            buffer_put_u8(out, (uint8_t)*code);
}

bool screen_check(const char *option, struct error *err)
{
    static const char *const undoing[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    struct buffer codes = {0};
    int ignored;

    if (!isatty(STDOUT_FILENO))
        return fail(err, "%s needs a terminal, and standard output is none", option) ||
               fail_advice(err, "over ssh, add -t. For text, %s.",
                           same_string(option, "--live") ? "record with " REC_NAME
                                                           ", and then run " RPT_NAME
                                                         : "leave out --browse");

    bool is_known = setupterm(NULL, STDOUT_FILENO, &ignored) == OK;
    bool ok = is_known && tigetstr("cup");

    for (size_t i = 0; ok && i < COUNT_OF(undoing); i++)
        put_capability(&codes, undoing[i]);
    snprintf(screen.undoing, sizeof screen.undoing, "%s", buffer_string(&codes));
    if (is_known)
        del_curterm(cur_term);
    buffer_free(&codes);
    return ok ||
           fail(err, "%s needs a terminal, and TERM is '%s', which %s", option,
                or_empty(getenv("TERM")),
                is_known ? "cannot draw a screen" : "this host does not know") ||
           fail_advice(err, "most terminals work with TERM=xterm-256color.");
}

bool screen_open(struct error *err)
{
    /* The profile may have come through standard input. */
    screen.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!screen.keyboard)
        return fail_errno(err, errno, "there is no terminal to read keys from");
    rescue_arm(STDOUT_FILENO, screen.undoing);
    screen.curses = allocated(newterm(NULL, stdout, screen.keyboard));
    screen.unicode = terminal_of(stdout).unicode && MB_CUR_MAX > 1;
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    choose_colours();
    return true;
}

void screen_close(void)
{
    if (screen.curses) {
        endwin();
        rescue_disarm();
        delscreen(screen.curses);
    }
    if (screen.keyboard && screen.keyboard != stdin)
        fclose(screen.keyboard);
    screen.curses = NULL;
    screen.keyboard = NULL;
}

struct terminal screen_terminal(void)
{
    return (struct terminal){(size_t)MAX(COLS, 1), (size_t)MAX(LINES, 1), screen.colour,
                             screen.unicode};
}

static int function_key(wint_t code)
{
    static const struct {
        wint_t code;
        int key;
    } keys[] = {
        {KEY_RESIZE, PRESSED_RESIZE},   {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},       {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},     {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN}, {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},         {KEY_BTAB, PRESSED_BACK_TAB},
        {KEY_F(1), PRESSED_F1},         {KEY_BACKSPACE, PRESSED_BACKSPACE},
        {KEY_ENTER, PRESSED_ENTER},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return PRESSED_NOTHING;
}

static int waiting_key(void)
{
    enum { DELETE = 127 };
    wint_t code;
    int kind = get_wch(&code);

    if (kind == KEY_CODE_YES)
        return function_key(code);
    if (kind != OK || !code)
        return PRESSED_NOTHING;
    return code == DELETE || code == '\b' ? PRESSED_BACKSPACE : (int)code;
}

int screen_read_key(int timeout_ms)
{
    struct pollfd keyboard = {fileno(screen.keyboard), POLLIN};
    sigset_t resizes, others;

    /* ncurses notes a resize in its handler. One that came just before the wait would be missed. */
    sigemptyset(&resizes);
    sigaddset(&resizes, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &resizes, &others);

    int key = waiting_key();

    if (key == PRESSED_NOTHING) {
        struct timespec limit = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};

        ppoll(&keyboard, 1, timeout_ms < 0 ? NULL : &limit, &others);
        key = keyboard.revents & (POLLHUP | POLLERR | POLLNVAL) ? PRESSED_HANGUP : waiting_key();
    }
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    return key;
}

void screen_erase(void)
{
    erase();
}

static void set_look(struct look look)
{
    static const struct {
        attr_t attributes;
        short pair;
    } styles[] = {
        [STYLE_BOLD] = {A_BOLD},         [STYLE_FAINT] = {A_DIM},
        [STYLE_RED] = {0, PAIR_RED},     [STYLE_YELLOW] = {0, PAIR_YELLOW},
        [STYLE_GREEN] = {0, PAIR_GREEN},
    };
    attr_t attributes = (look.reversed ? A_REVERSE : 0) | (look.underlined ? A_UNDERLINE : 0);
    short pair = 0;

    /* A bar of many colours would not read as one. */
    if (!look.reversed || look.style == STYLE_BOLD)
        attributes |= styles[look.style].attributes;
    if (screen.colour && !look.reversed)
        pair = (short)(look.is_box ? FIRST_BOX_PAIR + look.hue * SHADES + look.shade % SHADES
                                   : (unsigned)styles[look.style].pair);
    attr_set(attributes, pair, NULL);
}

size_t screen_put(size_t y, size_t x, size_t width, const char *text, struct look look)
{
    enum style outer_style = look.style;
    size_t used = 0;

    if (y >= (size_t)LINES || x >= (size_t)COLS)
        return 0;
    width = MIN(width, (size_t)COLS - x);
    move((int)y, (int)x);
    set_look(look);
    while (*text && *text != '\n') {
        uint32_t code;
        size_t length = style_code_length(text, &look.style);

        if (length) {
            look.style = look.style ?: outer_style;
            set_look(look);
            text += length;
            continue;
        }
        length = utf8_decode(text, &code);

        int needed = length ? wcwidth((wchar_t)code) : -1;
        bool can_show = needed >= 0 && (screen.unicode || length == 1);
        size_t taken = needed < 0 ? 1 : (size_t)needed;

        if (used + taken > width)
            break;
        if (can_show && (taken || used))
            addnwstr(&(wchar_t){(wchar_t)code}, 1);
        else
            addnstr("??", (int)taken);
        used += taken;
        text += MAX(length, 1);
    }
    look.underlined = false;
    set_look(look);
    for (size_t column = used; column < width; column++)
        addch(' ');
    return used;
}

void screen_show(size_t y, size_t x)
{
    curs_set(x > 0);
    move((int)y, (int)MIN(x, (size_t)COLS - 1));
    refresh();
}

void screen_repaint(void)
{
    clearok(stdscr, true);
}
