/* The browser's state, and the frame around its panes. keys.c changes that state. */
#include "report/terminal/browser_private.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/terminal/screen.h"
#include "report/view/shorten.h"
#include "report/writer/table/header.h"
#include "report/writer/text_stream.h"

#define NOTICEABLE_NS (30 * NS_PER_MS)
#define SPARE_AT_START_NS (300 * NS_PER_MS)
enum { LEAST_BODY_LINES = 4, MAX_COMMAND_LINES = 3 };

struct browser *browser_new(struct screen_loader loader, struct command_base base,
                            const struct place *start)
{
    struct browser *browser = NEW(struct browser);

    browser->cache = (struct pane_cache){loader, base};
    browser->depth = is_live(browser) ? PROFILE_NONE : PROFILE_WITH_LINES;
    browser->place = *start;
    return browser;
}

void browser_free(struct browser *browser)
{
    if (!browser)
        return;
    pane_cache_free(&browser->cache);
    array_free(&browser->steps);
    interner_free(&browser->strings);
    overlay_close(&browser->overlay);
    search_free(&browser->search);
    buffer_free(&browser->header);
    buffer_free(&browser->typed);
    buffer_free(&browser->message);
    buffer_free(&browser->state);
    free(browser);
}

bool browser_load(struct browser *browser, struct error *err)
{
    struct place place = browser->place;
    uint64_t start_ns = now_ns();
    const char *messages;

    place.kind = SCREEN_FUNCTIONS;

    bool ok = pane_cache_get(&browser->cache, &place, &messages, err);

    browser->slowest_ns = now_ns() - start_ns;
    /* Threads need another pass over the samples, which is felt less now than after a key. */
    place.kind = SCREEN_THREADS;
    if (ok && browser->slowest_ns < SPARE_AT_START_NS)
        pane_cache_get(&browser->cache, &place, &messages, &(struct error){0});
    return ok;
}

void browser_set_profile(struct browser *browser, enum profile_depth depth)
{
    pane_cache_empty(&browser->cache);
    browser->pane = NULL;
    browser->depth = depth;
    browser->slowest_ns = 0;
}

bool browser_needs_lines(const struct browser *browser)
{
    return screen_traits[browser->place.kind].needs_lines || browser->place.inlines;
}

bool browser_set_state(struct browser *browser, const char *state)
{
    if (same_string(buffer_string(&browser->state), state))
        return false;
    browser->state.size = 0;
    buffer_put_string(&browser->state, state);
    return true;
}

void browser_say(struct browser *browser, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = string_vprintf(format, args);
    va_end(args);

    browser->message.size = 0;
    text_put_printable(&browser->message, text);
    free(text);
}

void overlay_close(struct overlay *overlay)
{
    list_free(&overlay->list);
    table_free(&overlay->table);
    *overlay = (struct overlay){0};
}

void overlay_open(struct overlay *overlay)
{
    overlay_close(overlay);
    overlay->is_open = true;
    overlay->table.shape = TABLE_FACTS;
    array_push(&overlay->table.columns, (struct column){NULL, "", CELL_WORD});
    array_push(&overlay->table.columns, (struct column){NULL, "", CELL_PROSE});
}

void overlay_add(struct overlay *overlay, const char *title, const char *name, const char *value)
{
    struct cell *cells = table_add_row(&overlay->table, (struct row){.title = title});

    cells[0] = text_cell(interner_string(&overlay->table.strings, name));
    cells[1] = text_cell(interner_string(&overlay->table.strings, value));
}

void overlay_fit(struct overlay *overlay)
{
    size_t row = list_row(&overlay->list);

    list_set(&overlay->list, &overlay->table, NULL, screen_terminal());
    list_go_to_row(&overlay->list, row);
}

void browser_show_text(struct browser *browser, const char *title, const char *text)
{
    struct overlay *overlay = &browser->overlay;
    char *copy = string_copy(text), *rest = copy;

    overlay_open(overlay);
    for (char *line; (line = strsep(&rest, "\n")); title = NULL)
        overlay_add(overlay, title, "", line);
    free(copy);
    overlay_fit(overlay);
    list_press(&overlay->list, PRESSED_END);
}

/* Sets the pane and the header. Gives what to show in place of rows, or "", for the caller to free.
 */
static char *find_pane(struct browser *browser, struct terminal terminal)
{
    const char *messages = "";
    struct error err = {0};
    uint64_t start_ns = now_ns();

    browser->pane = NULL;
    browser->header.size = 0;
    if (browser->depth == PROFILE_NONE)
        return string_copy("Waiting for the first samples.");
    if (browser->depth == PROFILE_WITH_NAMES && browser_needs_lines(browser))
        return string_copy("Reading the debug information.");
    if (browser->slowest_ns > NOTICEABLE_NS && !pane_cache_has(&browser->cache, &browser->place)) {
        screen_put(terminal.height - 1, 0, terminal.width, "Adding up...",
                   (struct look){STYLE_BOLD});
        screen_show(0, 0);
    }

    struct pane *pane = pane_cache_get(&browser->cache, &browser->place, &messages, &err);

    if (!pane || !pane_show(pane, &browser->place, terminal, &err))
        return string_printf("%s\n%s", err.cause, err.advice);
    browser->pane = pane;
    browser->slowest_ns = MAX(browser->slowest_ns, now_ns() - start_ns);

    struct view_options unwrapped = pane->options;
    struct report report = pane->report;
    FILE *stream = text_stream_open(&browser->header);

    unwrapped.terminal = (struct terminal){0};
    report.options = &unwrapped;
    header_print(&report, pane->view, &pane->table, stream);
    fclose(stream);
    if (report.selection->total.samples || pane->table.rows.count)
        return string_copy("");
    return string_printf("No sample is selected.\n%s", messages);
}

static void draw_tabs(const struct browser *browser, struct terminal terminal)
{
    const struct screen_traits *current = &screen_traits[browser->place.kind];
    size_t x = 0;

    for (const struct screen_traits *first = screen_traits; first->key; first++) {
        if (first > screen_traits && first->key == first[-1].key)
            continue;

        bool is_current = first->key == current->key;
        char *label = string_printf("%c %s", first->key, (is_current ? current : first)->title);

        if (x + strlen(label) <= terminal.width)
            screen_put(0, x, strlen(label), label,
                       (struct look){is_current ? STYLE_BOLD : STYLE_PLAIN, is_current});
        x += strlen(label) + 1;
        free(label);
    }
}

static void draw_shortened(size_t y, const char *text, size_t length, struct terminal terminal,
                           enum style style)
{
    struct buffer line = {0};

    buffer_put(&line, text, length);
    shorten(&line, CELL_LINE, terminal.width, &terminal);
    screen_put(y, 0, terminal.width, buffer_string(&line), (struct look){style});
    buffer_free(&line);
}

/* The lines that say what the figures are, and the first warning. Gives the line below them. */
static size_t draw_header(struct browser *browser, size_t y, size_t end, struct terminal terminal)
{
    const char *warning = NULL;
    size_t warnings = 0;

    for (const char *line = buffer_string(&browser->header); *line;
         line += strcspn(line, "\n") + 1) {
        if (starts_with(line, "Warning:") && !warnings++)
            warning = line + strlen("Warning:");
        if (y < end && (starts_with(line, "Event:") || starts_with(line, "Filter:") ||
                        starts_with(line, "Total:")))
            draw_shortened(y++, line, strcspn(line, "\n"), terminal, STYLE_PLAIN);
    }
    if (warning && y < end && browser->place.kind != SCREEN_HEALTH) {
        char *line = string_printf("%zu warning%s (i):%.*s", warnings, plural(warnings),
                                   (int)strcspn(warning, "\n"), warning);

        draw_shortened(y++, line, strlen(line), terminal, STYLE_YELLOW);
        free(line);
    }
    return y;
}

/* Draws it above `end`, and gives its first line. */
static size_t draw_command(const struct browser *browser, size_t end, struct terminal terminal)
{
    struct buffer command = {0};

    place_put_command(&command, &browser->place, &browser->cache.base);

    const char *rest = buffer_string(&command);
    size_t count = MIN((display_width(rest) - 1) / terminal.width + 1,
                       end > 4 * (size_t)MAX_COMMAND_LINES ? MAX_COMMAND_LINES : 1);

    for (size_t y = end - count; y < end; y++) {
        size_t length = y + 1 < end ? display_head_bytes(rest, terminal.width) : strlen(rest);

        draw_shortened(y, rest, length, terminal, STYLE_FAINT);
        rest += length;
    }
    buffer_free(&command);
    return end - count;
}

static void draw_prose(const char *text, size_t y, size_t end, struct terminal terminal)
{
    char *copy = string_copy(text), *rest = copy;
    struct buffer printable = {0}, wrapped = {0};

    for (char *line; (line = strsep(&rest, "\n")); printable.size = 0) {
        text_put_printable(&printable, line);
        put_wrapped(&wrapped, &terminal, 0, buffer_string(&printable));
        buffer_put_u8(&wrapped, '\n');
    }
    for (const char *line = buffer_string(&wrapped); *line && y < end;
         line += strcspn(line, "\n") + 1)
        screen_put(y++, 0, terminal.width, line, (struct look){0});
    free(copy);
    buffer_free(&printable);
    buffer_free(&wrapped);
}

/* Gives the cursor's column, or 0. */
static size_t draw_last_line(struct browser *browser, struct terminal terminal)
{
    const char *state = buffer_string(&browser->state);
    size_t y = terminal.height - 1, x = 0;
    struct buffer line = {0};

    if (browser->is_typing) {
        text_put_printable(&line, buffer_string(&browser->typed));
        screen_put(y, 0, 1, "/", (struct look){0});
        x = 1 +
            screen_put(y, 1, terminal.width,
                       display_tail(buffer_string(&line), terminal.width - MIN(terminal.width, 2)),
                       (struct look){0});
        buffer_free(&line);
        return x;
    }
    if (*state)
        x = 1 + screen_put(y, 0, strlen(state), state, (struct look){STYLE_BOLD, true});
    if (browser->message.size)
        buffer_put_string(&line, buffer_string(&browser->message));
    else if (browser->overlay.is_open)
        buffer_put_string(&line, "q close  Space more  / search");
    else
        buffer_printf(&line, "? keys  q quit  %s%s", is_live(browser) ? "p pause  w save  " : "",
                      browser->pane ? browser->pane->type->hints : "Esc back");

    /* Only whole hints. */
    while (!browser->message.size && x + line.size > terminal.width && line.size > 2) {
        for (line.size--; line.size && !starts_with((char *)line.data + line.size, "  ");)
            line.size--;
    }
    shorten(&line, CELL_LINE, terminal.width - MIN(x, terminal.width), &terminal);
    screen_put(y, x, terminal.width, buffer_string(&line),
               (struct look){browser->message.size ? STYLE_BOLD : STYLE_PLAIN});
    buffer_free(&line);
    return 0;
}

static void draw_screen(struct browser *browser, const char *problem, struct terminal terminal)
{
    size_t y = 0, end = terminal.height - 1;

    if (end >= LEAST_BODY_LINES + 2) {
        draw_tabs(browser, terminal);
        end = draw_command(browser, end, terminal);
        y = draw_header(browser, 1, end - LEAST_BODY_LINES, terminal);
    }
    if (*problem || !browser->pane)
        draw_prose(problem, y + 1, end, terminal);
    else
        pane_draw(browser->pane, y, end - y, &browser->search);
}

void browser_draw(struct browser *browser)
{
    struct terminal terminal = screen_terminal();
    struct overlay *overlay = &browser->overlay;
    char *problem = find_pane(browser, terminal);

    screen_erase();
    if (overlay->is_open && overlay->list.terminal.width != terminal.width)
        overlay_fit(overlay);
    if (overlay->is_open)
        list_draw(&overlay->list, 0, terminal.height - 1, &browser->search);
    else
        draw_screen(browser, problem, terminal);
    screen_show(terminal.height - 1, draw_last_line(browser, terminal));
    free(problem);
    /* Narrower selections are quicker, and a live one does not last. */
    if (!browser->was_drawn && browser->pane && !is_live(browser))
        pane_cache_prepare(&browser->cache, browser->place, terminal);
    browser->was_drawn = true;
}
