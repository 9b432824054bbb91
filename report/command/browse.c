#include "report/command/browse.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/command/screen_loader.h"
#include "report/terminal/browser.h"
#include "report/terminal/screen.h"
#include "report/view/annotate/disassemble.h"

enum { IDLE_WAIT_MS = 100, CONVERTING_WAIT_MS = 20, LINES_OF_OUTPUT_AT_END = 20 };

static struct place first_place(const struct settings *settings)
{
    const struct view_options *options = &settings->options;
    struct error ignored;

    return (struct place){screen_for_view(settings->view, options->invert),
                          .hide_kernel = settings->filter.hide_kernel,
                          .inlines = options->inlines,
                          .inclusive = options->inclusive,
                          .assembly = options->assembly || (settings->view != &annotate_view &&
                                                            disassembler_check(&ignored)),
                          .symbol = options->symbol};
}

bool browse_profile(const struct settings *settings, struct error *err)
{
    struct loading loading = {0};
    struct place place = first_place(settings);
    struct browser *browser = browser_new(screen_loader_for(&loading),
                                          (struct command_base){&settings->options.given}, &place);
    bool ok = screen_check("--browse", err) && browser_load(browser, err) && screen_open(err);

    for (bool goes_on = ok; goes_on;) {
        browser_draw(browser);
        goes_on = browser_press(browser, screen_read_key(-1)) != REQUEST_QUIT;
    }
    screen_close();
    browser_free(browser);
    loading_free(&loading);
    return ok;
}

struct watching {
    const struct settings *settings;
    struct live *live;
    struct browser *browser;
    struct loading loading;
    bool paused;
    string_array saved;
};

/* Filters and columns of the command line that look at lines or inlined functions. */
static bool always_needs_lines(const struct settings *settings)
{
    const struct filter *filter = &settings->filter;

    return filter_uses(filter, MATCH_STACK) || filter_uses(filter, MATCH_SYMBOL) ||
           filter_uses(filter, MATCH_FILE) || settings->options.show_source ||
           settings_compare(settings);
}

/* Returns whether the screen has changed. */
static bool follow_target(struct watching *watching)
{
    struct browser *browser = watching->browser;
    bool is_new = live_step(watching->live, watching->paused,
                            browser_needs_lines(browser) || always_needs_lines(watching->settings));
    struct live_status status = live_status(watching->live);
    char state[64];

    if (is_new) {
        watching->loading.live_profile = status.profile;
        browser_set_profile(browser, status.has_lines ? PROFILE_WITH_LINES : PROFILE_WITH_NAMES);
    }
    snprintf(state, sizeof state, "%s, last %g s",
             *status.problem    ? "Stale"
             : status.has_ended ? "Ended"
             : status.is_paused ? "Paused"
                                : "Live",
             (double)status.length_ns / 1e9);
    if (!browser_set_state(browser, state))
        return is_new;
    if (*status.problem)
        browser_say(browser, "%.*s", (int)strcspn(status.problem, "\n"), status.problem);
    else if (status.has_ended && status.rec_status)
        browser_say(browser, "The status was %d; o shows what was printed.", status.rec_status);
    return true;
}

static void save(struct watching *watching)
{
    struct error err = {0};
    uint64_t samples;
    char *path;

    if (live_save(watching->live, &path, &samples, &err)) {
        browser_say(watching->browser, "Saved %s sample%s in %s", format_count(samples).text,
                    plural(samples), path);
        array_push(&watching->saved, path);
    } else {
        browser_say(watching->browser, "Not saved: %s", err.cause);
        free(path);
    }
}

static void show_output(struct watching *watching)
{
    struct buffer text = {0};

    live_read_output(watching->live, &text);
    browser_show_text(watching->browser, text.size ? "Output" : "Nothing has been printed.",
                      buffer_string(&text));
    buffer_free(&text);
}

/* rec could not start, or conv could do nothing with its files. */
static bool has_nothing_to_show(const struct watching *watching)
{
    struct live_status status = live_status(watching->live);

    return status.has_ended && !status.profile;
}

static void watch(struct watching *watching)
{
    for (int key = PRESSED_RESIZE; !has_nothing_to_show(watching);) {
        if (follow_target(watching) || key != PRESSED_NOTHING)
            browser_draw(watching->browser);
        key = screen_read_key(live_status(watching->live).is_converting ? CONVERTING_WAIT_MS
                                                                        : IDLE_WAIT_MS);
        switch (browser_press(watching->browser, key)) {
        case REQUEST_QUIT:
            return;
        case REQUEST_PAUSE:
            watching->paused ^= true;
            break;
        case REQUEST_SAVE:
            save(watching);
            break;
        case REQUEST_OUTPUT:
            show_output(watching);
            break;
        case REQUEST_NONE:
            break;
        }
    }
}

static void print_last_output(const struct live *live)
{
    struct buffer text = {0}, printable = {0};
    string_array lines = {0};

    live_read_output(live, &text);
    for (char *rest = buffer_string(&text); rest && *rest;)
        array_push(&lines, strsep(&rest, "\n"));
    for (size_t i = lines.count - MIN(lines.count, LINES_OF_OUTPUT_AT_END); i < lines.count; i++) {
        text_put_printable(&printable, lines.items[i]);
        buffer_put_u8(&printable, '\n');
    }
    fputs(buffer_string(&printable), stderr);
    array_free(&lines);
    buffer_free(&printable);
    buffer_free(&text);
}

static bool end_watching(struct watching *watching, int *status, struct error *err)
{
    const char *problem = or_empty(live_status(watching->live).problem);
    bool failed = has_nothing_to_show(watching);

    *status = live_stop(watching->live);
    print_last_output(watching->live);
    array_each (path, &watching->saved)
        console_note(&watching->settings->console, "saved %s", *path);
    return !failed || *status ||
           fail(err, "there was nothing to show%s%.*s", *problem ? ": " : "",
                (int)strcspn(problem, "\n"), problem);
}

bool browse_live(const struct settings *settings, int *status, struct error *err)
{
    const struct given *given = &settings->options.given;
    struct watching watching = {settings};
    struct place place = first_place(settings);

    /* The supervisor starts first, so that it has none of the screen's signal handlers. */
    if (!screen_check("--live", err) ||
        !(watching.live = live_start(&settings->live.options, &given->operands, err)))
        return false;
    watching.browser =
        browser_new(screen_loader_for(&watching.loading),
                    (struct command_base){given, &settings->live.words, &given->operands}, &place);

    bool ok = screen_open(err);

    if (ok)
        watch(&watching);
    screen_close();
    ok = ok && end_watching(&watching, status, err);
    browser_free(watching.browser);
    live_free(watching.live);
    string_array_free(&watching.saved);
    return ok;
}
