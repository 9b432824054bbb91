/* What each key does. Those that move within a screen are its pane's, which is asked first. */
#include "format/support/text.h"
#include "report/select/sample_filter.h"
#include "report/terminal/browser_private.h"
#include "report/terminal/function_names.h"
#include "report/terminal/screen.h"
#include "report/view/annotate/disassemble.h"

enum { MAX_TYPED_BYTES = 1024 };

static const char *keep(struct browser *browser, const char *text)
{
    return text ? interner_string(&browser->strings, text) : NULL;
}

static const char *keep_and_free(struct browser *browser, char *text)
{
    const char *kept = keep(browser, text);

    free(text);
    return kept;
}

static struct row_subject subject_of(const struct browser *browser)
{
    return browser->pane ? pane_subject(browser->pane)
                         : (struct row_subject){.narrowing = NARROW_END};
}

/* Gives the place, for the caller to change. Going back undoes that. */
static struct place *step_forward(struct browser *browser)
{
    array_push(&browser->steps,
               (struct step){browser->place, browser->cache.bookmarks[browser->place.kind].mark});
    return &browser->place;
}

static void go_back(struct browser *browser)
{
    if (!browser->steps.count) {
        browser_say(browser, "There is no step to go back; q quits.");
        return;
    }

    struct step step = browser->steps.items[--browser->steps.count];

    browser->place = step.place;
    browser->cache.bookmarks[step.place.kind].mark = step.mark;
}

static void show_function(struct browser *browser, enum screen_kind kind, const char *symbol,
                          const char *image, uint64_t line)
{
    struct place *place = &browser->place;

    if (kind == SCREEN_SOURCE && symbol)
        place->symbol =
            keep_and_free(browser, name_for_label(&browser->pane->report, symbol, image));
    else
        place->symbol = keep(browser, symbol);
    place->image = keep(browser, image);
    place->line = line;
    place->kind = kind;
    browser->cache.bookmarks[kind].mark = (struct list_mark){0};
}

/* For a row that is no function: its thread, image or such. */
static bool narrow_to_row(struct browser *browser, const struct row_subject *subject)
{
    if (subject->narrowing != NARROW_END)
        step_forward(browser)->narrowings[subject->narrowing] = keep(browser, subject->value);
    else if (subject->image)
        step_forward(browser)->narrowings[NARROW_IMAGE] = keep(browser, subject->image);
    return subject->narrowing != NARROW_END || subject->image;
}

static void show_code_of_row(struct browser *browser, enum screen_kind kind)
{
    struct row_subject subject = subject_of(browser);
    bool of_waits = screen_traits[browser->place.kind].of_waits;

    if (subject.symbol || !narrow_to_row(browser, &subject))
        step_forward(browser);
    if (of_waits && browser->pane)
        browser->place.narrowings[NARROW_EVENT] =
            keep(browser, browser->pane->report.selection->event->name);
    show_function(browser, kind, subject.symbol, subject.symbol ? subject.image : NULL,
                  subject.line);
}

static void show_source(struct browser *browser)
{
    if (browser->place.kind != SCREEN_SOURCE)
        show_code_of_row(browser, SCREEN_SOURCE);
}

static void show_callers(struct browser *browser)
{
    show_code_of_row(browser, SCREEN_CALLERS);
}

static void narrow_to_task(struct browser *browser)
{
    struct row_subject subject = subject_of(browser);

    if (subject.narrowing == NARROW_END) {
        step_forward(browser)->kind = SCREEN_THREADS;
        browser_say(browser, "Choose a thread, and press Enter.");
    } else if (narrow_to_row(browser, &subject) && !screen_traits[browser->place.kind].of_waits) {
        browser->place.kind = SCREEN_FUNCTIONS;
    }
}

static void narrow_to_image(struct browser *browser)
{
    const char *image = subject_of(browser).image;

    if (!image) {
        step_forward(browser)->kind = SCREEN_IMAGES;
        browser_say(browser, "Choose an image, and press Enter.");
        return;
    }
    step_forward(browser)->narrowings[NARROW_IMAGE] = keep(browser, image);
    if (browser->place.kind == SCREEN_IMAGES)
        browser->place.kind = SCREEN_FUNCTIONS;
}

/* NULL, having said so, if the cursor is on no function. */
static char *pattern_at_cursor(struct browser *browser)
{
    struct row_subject subject = subject_of(browser);

    if (subject.symbol)
        return pattern_for_label(&browser->pane->report, subject.symbol, subject.image);
    browser_say(browser, "This row is no function.");
    return NULL;
}

static void focus(struct browser *browser)
{
    char *pattern = pattern_at_cursor(browser);

    if (!pattern)
        return;

    const pattern_array *earlier = &browser->pane->report.selection->filter.wanted[MATCH_STACK];
    enum narrowing narrowing = earlier->count ? NARROW_AND_FOCUS : NARROW_FOCUS;
    size_t clauses = 1;

    array_each (clause, earlier)
        clauses += clause->clause > 0;
    while (browser->place.narrowings[narrowing] && narrowing < NARROW_LAST_AND_FOCUS)
        narrowing++;
    if (clauses < MAX_FOCUS_CLAUSES)
        step_forward(browser)->narrowings[narrowing] = keep(browser, pattern);
    else
        browser_say(browser, "There is no room for a further focus; Esc goes back.");
    free(pattern);
}

static void ignore(struct browser *browser)
{
    char *pattern = pattern_at_cursor(browser);
    const char *earlier = browser->place.narrowings[NARROW_IGNORE];

    if (pattern)
        step_forward(browser)->narrowings[NARROW_IGNORE] = keep_and_free(
            browser, string_printf("%s%s%s", or_empty(earlier), earlier ? "|" : "", pattern));
    free(pattern);
}

static void add_fact(struct overlay *overlay, const char **title, const char *name,
                     const char *value)
{
    overlay_add(overlay, *title, name, value);
    *title = NULL;
}

static void add_row_in_full(struct browser *browser)
{
    const struct table *table = &browser->pane->table;
    size_t row = list_row(&browser->pane->list);
    struct row_subject subject = subject_of(browser);
    const char *title = "At the cursor";

    if (row == SIZE_MAX && subject.symbol) {
        add_fact(&browser->overlay, &title, "image", subject.image);
        add_fact(&browser->overlay, &title, "symbol", subject.symbol);
    }
    for (size_t i = 0; row != SIZE_MAX && i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        const struct cell *cell = &table_row_cells(table, row)[i];
        const char *name = column->key ?: column->heading, *item = cell->text;

        if (!name || !*name || !cell->set || !holds_text(column->type) ||
            (!column->key && table_cell(table, row, name).set))
            continue;
        for (size_t left = column->type == CELL_LIST ? list_length(cell) : 1; left;
             left--, item = list_next(item), name = "")
            add_fact(&browser->overlay, &title, name, item);
    }
}

static void show_details(struct browser *browser)
{
    struct overlay *overlay = &browser->overlay;
    char *header = string_copy(buffer_string(&browser->header)), *rest = header;
    const char *title = "This screen";
    struct buffer command = {0};

    overlay_open(overlay);
    if (browser->pane)
        add_row_in_full(browser);
    place_put_command(&command, &browser->place, &browser->cache.base);
    add_fact(overlay, &title, "Command", buffer_string(&command));
    for (char *line; (line = strsep(&rest, "\n")) && strchr(line, ':');) {
        const char *label = strsep(&line, ":");

        add_fact(overlay, &title, label, line + strspn(line, " "));
    }
    overlay_fit(overlay);
    buffer_free(&command);
    free(header);
}

static void enter(struct browser *browser)
{
    struct row_subject subject = subject_of(browser);
    struct pane *pane = browser->pane;

    if (!pane)
        return;
    if (browser->place.kind == SCREEN_SOURCE) {
        const char *callee = table_cell(&pane->table, list_row(&pane->list), "callee").text;

        if (!callee) {
            browser_say(browser,
                        "This row is no jump, and no call of a function that was sampled.");
            return;
        }
        step_forward(browser);
        show_function(browser, SCREEN_SOURCE, callee, NULL, 0);
    } else if (screen_traits[browser->place.kind].of_waits) {
        show_details(browser);
    } else if (subject.symbol) {
        show_code_of_row(browser, subject.line ? SCREEN_SOURCE : SCREEN_CALLERS);
    } else if (narrow_to_row(browser, &subject)) {
        browser->place.kind = SCREEN_FUNCTIONS;
    }
}

static void switch_event(struct browser *browser, int step)
{
    const struct selection *selection = browser->pane ? browser->pane->report.selection : NULL;
    ARRAY(const char *) names = {0};
    size_t current = 0;

    for (size_t i = 1; selection && i < selection->profile.events.count; i++)
        if (!same_string(selection->profile.events.items[i].name, WALL_EVENT))
            array_push(&names, selection->profile.events.items[i].name);
    if (selection && profile_waits_event(&selection->profile) &&
        profile_clock_event(&selection->profile))
        array_push(&names, WALL_EVENT);
    while (current + 1 < names.count && !same_string(names.items[current], selection->event->name))
        current++;
    if (!selection)
        browser->place.narrowings[NARROW_EVENT] = NULL;
    else if (screen_traits[browser->place.kind].of_waits)
        browser_say(browser, "This screen is always of waits.");
    else if (names.count < 2)
        browser_say(browser, "The profile has no other event.");
    else
        browser->place.narrowings[NARROW_EVENT] =
            keep(browser, names.items[(current + (step < 0 ? names.count - 1 : 1)) % names.count]);
    array_free(&names);
}

static void next_event(struct browser *browser)
{
    switch_event(browser, 1);
}

static void previous_event(struct browser *browser)
{
    switch_event(browser, -1);
}

static void toggle_kernel(struct browser *browser)
{
    browser->place.hide_kernel ^= true;
}

static void toggle_inlines(struct browser *browser)
{
    browser->place.inlines ^= true;
}

static void toggle_totals(struct browser *browser)
{
    browser->place.inclusive ^= true;
}

static void toggle_assembly(struct browser *browser)
{
    struct error err = {0};
    uint64_t line = subject_of(browser).line;

    if (browser->place.kind != SCREEN_SOURCE) {
        show_source(browser);
    } else if (!disassembler_check(&err)) {
        browser_say(browser, "%s", err.cause);
    } else {
        browser->place.assembly ^= true;
        browser->place.line = line;
        browser->cache.bookmarks[SCREEN_SOURCE].mark = (struct list_mark){0};
    }
}

static void find(struct browser *browser, int step)
{
    const struct search *search = &browser->search;

    if (!search->text)
        browser_say(browser, "Search with / first.");
    else if (browser->overlay.is_open ? !list_find(&browser->overlay.list, search, step)
                                      : !browser->pane || !pane_find(browser->pane, search, step))
        browser_say(browser, "Not found: %s%s", search->text,
                    browser->place.kind == SCREEN_FUNCTIONS && !browser->place.inclusive &&
                            !browser->overlay.is_open
                        ? " (T adds the functions that only call others)"
                        : "");
}

static void find_next(struct browser *browser)
{
    find(browser, 1);
}

static void find_previous(struct browser *browser)
{
    find(browser, -1);
}

static void start_typing(struct browser *browser)
{
    browser->is_typing = true;
    browser->typed.size = 0;
}

static void type(struct browser *browser, int key)
{
    struct buffer *typed = &browser->typed;

    if (key == PRESSED_ESCAPE || (key == PRESSED_BACKSPACE && !typed->size)) {
        browser->is_typing = false;
    } else if (key == PRESSED_ENTER) {
        browser->is_typing = false;
        search_free(&browser->search);
        if (typed->size) {
            search_set(&browser->search, buffer_string(typed));
            find(browser, 0);
        }
    } else if (key == PRESSED_BACKSPACE) {
        while (--typed->size && (typed->data[typed->size] & 0xc0) == 0x80)
            ;
    } else if (key == CONTROL('u')) {
        typed->size = 0;
    } else if (key >= ' ' && typed->size < MAX_TYPED_BYTES) {
        int length = wctomb((char *)buffer_room(typed, MB_CUR_MAX), (wchar_t)key);

        typed->size += (size_t)MAX(length, 0);
    }
}

static void repaint(struct browser *browser UNUSED)
{
    screen_repaint();
}

static bool switch_screen(struct browser *browser, int key)
{
    enum screen_kind current = browser->place.kind, kind = 0;

    while (kind < SCREEN_END && screen_traits[kind].key != key)
        kind++;
    if (kind == SCREEN_END)
        return false;
    if (screen_traits[current].key == key && screen_traits[current + 1].key == key)
        kind = current + 1;
    if (kind != SCREEN_CALLERS)
        browser->place.kind = kind;
    else if (current != SCREEN_CALLERS)
        show_code_of_row(browser, SCREEN_CALLERS);
    return true;
}

static void show_help(struct browser *browser);

/* A row without keys is only help, and one with only a name starts a section of that. */
static const struct binding {
    const char *name, *help;
    int keys[4];
    void (*act)(struct browser *browser);
    enum request request;
    bool in_overlay; /* it works there too */
} bindings[] = {
    {"Screens"},
    {"1", "Functions; again for lines, addresses and images"},
    {"2, 3", "The call tree, from the roots down; from the running code up"},
    {"4, c", "The callers and callees of this function", {'c'}, show_callers},
    {"5", "The flame graph"},
    {"6", "Threads; again for processes, CPUs, cgroups and hosts"},
    {"7", "The longest waits; again for who ended them"},
    {"8", "Health"},
    {"9", "The timeline; again for the cost in cores, and for the hosts that differ"},
    {"a", "Annotate: this row's source and instructions", {'a'}, show_source},
    {"i, =", "This row, the warnings and the command, in full", {'i', '='}, show_details},
    {"Enter, Right", "Go into this row", {PRESSED_ENTER, PRESSED_RIGHT}, enter},
    {"Esc, Left, u",
     "Go back a step",
     {PRESSED_ESCAPE, PRESSED_LEFT, PRESSED_BACKSPACE, 'u'},
     go_back},
    {"?, h, F1", "These keys", {'?', 'h', PRESSED_F1}, show_help},
    {"q", "Quit", {'q', 'Q'}, .request = REQUEST_QUIT},

    {"Narrowing"},
    {"t", "To this thread, or to one that you choose", {'t'}, narrow_to_task},
    {"F", "Focus: to the stacks that have this function", {'F'}, focus},
    {"x", "To the stacks that do not have it", {'x'}, ignore},
    {"d", "To this image", {'d'}, narrow_to_image},
    {"Tab", "The next event", {'\t'}, next_event},
    {"Shift-Tab", "The event before", {PRESSED_BACK_TAB}, previous_event},
    {"K", "Count time in the kernel for the function that entered it", {'K'}, toggle_kernel},
    {"I", "Give inlined functions their own rows", {'I'}, toggle_inlines},
    {"T", "Add totals with callees to the functions", {'T'}, toggle_totals},

    {"Moving and searching"},
    {"j, k", "Down, up; also the arrows"},
    {"Space, b", "A page down, up; also f, PgDn and PgUp. Ctrl-D and Ctrl-U go half as far"},
    {"g, G", "To the start, to the end; also <, >, Home and End"},
    {"/",
     "Search for a text or a pattern. An empty one ends the marks",
     {'/'},
     start_typing,
     .in_overlay = true},
    {"n", "The next match", {'n'}, find_next, .in_overlay = true},
    {"N", "The match before", {'N'}, find_previous, .in_overlay = true},
    {"r, Ctrl-L", "Draw the screen again", {'r', CONTROL('l')}, repaint, .in_overlay = true},

    {"In a tree"},
    {"Enter, e, +", "Open or close this row; Right opens, and Left closes"},
    {"E, C", "Open all rows of 0.5% or more; close all"},

    {"In the flame graph"},
    {"Arrows", "To a neighbour, a callee or the caller"},
    {"Enter, Esc", "Zoom in, out"},

    {"In the source"},
    {"s", "With or without instructions", {'s'}, toggle_assembly},
    {"H, Tab", "To the hottest row; to the next hottest"},
    {"Enter", "Follow this jump or call"},

    {"With --live"},
    {"p", "Pause, or go on. Recording never pauses", {'p'}, .request = REQUEST_PAUSE},
    {"w", "Write the recent past as a tape, in the current folder", {'w'}, .request = REQUEST_SAVE},
    {"o", "What the command and " REC_NAME " have printed", {'o'}, .request = REQUEST_OUTPUT},
};

static void show_help(struct browser *browser)
{
    const char *title = NULL;

    overlay_open(&browser->overlay);
    for (const struct binding *binding = bindings; binding < bindings + COUNT_OF(bindings);
         binding++) {
        if (!binding->help)
            title = binding->name;
        else if (binding->request <= REQUEST_QUIT || is_live(browser))
            add_fact(&browser->overlay, &title, binding->name, binding->help);
    }
    overlay_fit(&browser->overlay);
}

static const struct binding *binding_for(const struct browser *browser, int key)
{
    for (const struct binding *binding = bindings; binding < bindings + COUNT_OF(bindings);
         binding++)
        for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
            if (binding->keys[i] == key && (binding->request <= REQUEST_QUIT || is_live(browser)))
                return binding;
    return NULL;
}

static void press_in_overlay(struct browser *browser, int key)
{
    const struct binding *binding = binding_for(browser, key);

    if (binding && binding->in_overlay)
        binding->act(browser);
    else if (!list_press(&browser->overlay.list, key))
        overlay_close(&browser->overlay);
}

enum request browser_press(struct browser *browser, int key)
{
    const struct binding *binding = binding_for(browser, key);

    if (key == PRESSED_HANGUP)
        return REQUEST_QUIT;
    if (key == PRESSED_NOTHING || key == PRESSED_RESIZE)
        return REQUEST_NONE;
    browser->message.size = 0;
    if (browser->is_typing)
        type(browser, key);
    else if (browser->overlay.is_open)
        press_in_overlay(browser, key);
    else if ((browser->pane && pane_press(browser->pane, key)) || switch_screen(browser, key))
        return REQUEST_NONE;
    else if (!binding)
        browser_say(browser, "That key does nothing here; ? lists them.");
    else if (binding->act)
        binding->act(browser);
    else
        return binding->request;
    return REQUEST_NONE;
}
