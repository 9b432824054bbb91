#include "report/command/history_store.h"

#include "format/store/schema.h"
#include "report/history/views.h"
#include "report/store/question.h"
#include "report/writer/page/page.h"

#define ASK_THE_TAPES "ask the host's own tapes, as in '" RPT_NAME " --time 03:05,03:15 FOLDER'."

/* An export that reads no buckets visits the samples. */
static bool reads_sums(const struct view *view)
{
    return view == &info_view || (view->keys && !view->reads_single_samples);
}

bool history_store_check(const struct settings *settings, struct error *err)
{
    const struct view *view = settings->view;
    uint64_t step_ns = settings->options.step_ns;

    if (settings->operands.count || settings->session_dir)
        return fail_usage(err, "--store is read instead of files, so it takes no %s",
                          settings->operands.count ? "PROFILE" : "--session-dir");
    if (view->keys & BY_CPU || filter_uses(&settings->filter, MATCH_CPU))
        return fail_usage(
                   err, "a store adds up the samples of all CPUs, so it cannot tell them apart") ||
               fail_advice(err, ASK_THE_TAPES);
    if (field_criteria_are_used(&settings->filter.fields))
        return fail_usage(
                   err,
                   "--field and --weight need single samples, and a store has only their sums") ||
               fail_advice(err, ASK_THE_TAPES);
    if (!reads_sums(view))
        return fail_usage(
                   err,
                   "the %s view needs single samples, and a store has only their sums by minute",
                   view->name) ||
               fail_advice(err, ASK_THE_TAPES);
    return step_ns % MINUTE_NS == 0 ||
           fail_usage(err, "a store has sums by minute, so --step must be whole minutes");
}

bool history_store_round_window(struct history_side *side, const struct console *console,
                                struct error *err)
{
    struct time_bound *from = &side->window.from, *to = &side->window.to;

    if (time_window_uses(&side->window, TIME_SINCE_START))
        return fail_usage(err, "a store has many starts, so a time cannot count from the start") ||
               fail_advice(
                   err, "give times of day, as in 03:05,03:15, or -15m for the last 15 minutes.");
    /* The minute around 03:10 would otherwise become two. */
    if (side->window.is_instant) {
        from->ns = (from->ns + MINUTE_NS / 2) / MINUTE_NS * MINUTE_NS;
        to->ns = from->ns + MINUTE_NS;
    }
    if (from->ns % MINUTE_NS || to->ns % MINUTE_NS)
        console_note(console,
                     "a store has sums by minute, so the window is widened to whole minutes.");
    from->ns = from->ns / MINUTE_NS * MINUTE_NS;
    to->ns = (to->ns + MINUTE_NS - 1) / MINUTE_NS * MINUTE_NS;
    return true;
}

static struct store_question question_for(const struct settings *settings)
{
    const struct view *view = settings->view;
    bool is_page = view == &page_writer.view;
    struct store_question question = {
        .code = CODE_BY_STACK,
        .by_minute = is_page || view == &timeline_view,
        .may_be_coarser = settings->writer && view->keys & BY_THREAD,
        .wants_every_event = is_page,
        .wants_machine_code = view == &annotate_view || is_page,
    };

    if (view == &hosts_view || view == &outliers_view)
        question.threads = THREADS_BY_HOST;
    else if (view->keys & BY_THREAD)
        question.threads = THREADS_EACH;
    if (view == &outliers_view || view == &timeline_view)
        question.code = CODE_BY_FUNCTION;
    else if (view->keys == BY_THREAD)
        question.code = settings_compare(settings) ? CODE_BY_FUNCTION : CODE_BY_IMAGE;
    return question;
}

static struct selection *select_answer(struct clickhouse *server,
                                       const struct store_question *question, unsigned keys,
                                       struct sources *sources, struct error *err)
{
    struct filter filter = *question->filter;
    struct store_answer answer;
    bool ok = store_ask(server, question, &answer, err);

    sources_add(sources, clickhouse_name(server), -1);
    sources->is_history = true;
    sources->sums = answer.sums;
    sources->tick_ns = answer.tick_ns;
    if (!ok)
        return NULL;
    for (enum criterion criterion = MATCH_PID; answer.filtered_threads && criterion <= MATCH_LABEL;
         criterion++)
        filter.wanted[criterion] = filter.unwanted[criterion] = (pattern_array){0};
    return selection_load(sources, &filter, keys, err);
}

static bool widen_whole(struct clickhouse *server, struct selection *selection, struct error *err)
{
    struct filter everything = {selection->event->name, .idle = selection->filter.idle,
                                .waits.without_idle = selection->filter.waits.without_idle};
    struct sources sources = {0};
    struct selection *all = select_answer(
        server, &(struct store_question){&everything, .code = CODE_BY_STACK}, 0, &sources, err);

    if (all)
        selection->whole = all->total;
    selection_free(all);
    sources_free(&sources);
    return all;
}

struct selection *history_store_select(struct history_side *side, const struct settings *settings,
                                       unsigned keys, struct sources *sources, struct error *err)
{
    struct clickhouse *server =
        clickhouse_open(settings->history.store, settings->history.timeout_ns, err);
    struct store_question question = question_for(settings);
    struct selection *selection = NULL;

    question.filter = &side->filter;
    question.is_base = side->is_base;
    if (server)
        selection = select_answer(server, &question, keys, sources, err);
    if (selection && settings->global_percent && !widen_whole(server, selection, err)) {
        selection_free(selection);
        selection = NULL;
    }
    clickhouse_close(server);
    return selection;
}
