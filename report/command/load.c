#include "report/command/load.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/command/history_store.h"
#include "report/history/gaps.h"
#include "report/select/no_match.h"
#include "report/source/choose.h"

/* `operand` is NULL for the default one. `base` is a file that is never chosen, or NULL. */
static bool choose(struct loaded_side *side, const char *operand, const char *base,
                   const struct settings *settings, struct error *err)
{
    const char *place = operand ?: settings->session_dir ?: ".";
    bool is_history;

    if (!history_side_take_folder(&side->history, place, operand || settings->session_dir, settings,
                                  &is_history, err))
        return false;
    return is_history || (operand ? choose_profile : choose_in_folder)(
                             place, base, &settings->console, &side->sources.names, err);
}

bool load_choose(struct loaded_report *loaded, const struct settings *settings, struct error *err)
{
    const string_array *bases = &loaded->base.sources.names;
    const char *base = NULL;

    if (settings->base) {
        if (!choose(&loaded->base, settings->base, NULL, settings, err) ||
            !choose_sessions(settings->base_sessions, &loaded->base.sources.names, err))
            return false;
        base = settings->sessions & SESSION_CURRENT && bases->count ? bases->items[0] : NULL;
    }
    if (settings->history.store)
        return history_store_check(settings, err);
    if (!settings->operands.count && !choose(&loaded->current, NULL, base, settings, err))
        return false;
    array_each (operand, &settings->operands)
        if (!choose(&loaded->current, *operand, base, settings, err))
            return false;
    return choose_sessions(settings->sessions, &loaded->current.sources.names, err);
}

/* Without --diff, a base is another part of the same source. */
static bool convert_files(struct loaded_report *loaded, const struct settings *settings,
                          struct error *err)
{
    struct sources *current = &loaded->current.sources, *base = &loaded->base.sources;

    return sources_prepare(base, current, &settings->console, err) &&
           sources_prepare(current, base, &settings->console, err) &&
           (settings->base || !settings_compare(settings) || sources_share(current, base, err));
}

static unsigned keys_for(const struct settings *settings)
{
    unsigned keys = settings->view->keys;

    if (settings_compare(settings) || (keys & BY_FRAME && settings->options.inclusive))
        keys |= BY_STACK;
    return keys;
}

static bool is_in_store(const struct loaded_side *side, const struct settings *settings)
{
    return settings->history.store && !(side->history.is_base && settings->base);
}

static bool select_samples(struct loaded_side *side, const struct settings *settings,
                           struct error *err)
{
    uint64_t start_ns = now_ns();
    bool in_store = is_in_store(side, settings);

    side->sources.skips_code = settings->view->tabulate && settings->view != &annotate_view &&
                               !settings->browse && !settings->live.wanted;
    side->selection =
        in_store ? history_store_select(&side->history, settings, keys_for(settings),
                                        &side->sources, err)
                 : selection_load(&side->sources, &side->history.filter, keys_for(settings), err);
    if (!side->selection ||
        (settings->global_percent && !in_store && !selection_widen_whole(side->selection, err)))
        return false;
    console_detail(&settings->console, "read %s samples and %s stacks from %zu file%s in %s",
                   format_count(side->selection->profile.sample_count).text,
                   format_count(side->selection->profile.stacks.count - 1).text,
                   side->sources.names.count, plural(side->sources.names.count),
                   format_duration(now_ns() - start_ns).text);
    return true;
}

static bool assess(struct loaded_side *side, const struct settings *settings, struct error *err)
{
    health_assess(side->selection, &side->health);
    if (side->sources.is_history)
        warn_of_gaps(side->selection, &side->health);
    if (side->history.is_still_recording)
        excuse_open_tape(&side->health);
    if (side->selection->total.samples)
        return true;
    if (!side->sources.sums || !side->sources.sums->was_filtered || side->selection->idle.samples)
        return explain_empty_selection(side->selection, &settings->console, err);
    /* The server has left out the samples that would tell what there is instead. */
    console_warn(&settings->console,
                 "no sample of %s matches. Without the filters, --processes and --symbols show "
                 "what there is.",
                 selection_name(side->selection));
    return true;
}

/* A profile in the cache may have been damaged there, and can be made again. */
static bool select_in_tapes(struct loaded_side *side, const struct tape_history *tapes,
                            const struct settings *settings, struct error *err)
{
    size_t own_files = side->sources.names.count;

    if (!history_side_prepare(&side->history, tapes, settings, false, &side->sources, err))
        return false;
    if (select_samples(side, settings, err))
        return true;
    if (side->selection || sources_are_whole(&side->sources, own_files))
        return false;
    sources_truncate(&side->sources, own_files);
    return history_side_prepare(&side->history, tapes, settings, true, &side->sources, err) &&
           select_samples(side, settings, err);
}

static bool load_side(struct loaded_report *loaded, bool is_base, const struct settings *settings,
                      struct error *err)
{
    struct loaded_side *side = is_base ? &loaded->base : &loaded->current;
    const struct tape_history *tapes = &(settings->base ? side : &loaded->current)->history.tapes;

    side->history.is_base = is_base;
    history_side_choose_hosts(&side->history, settings);
    if (!history_side_find_window(&side->history, is_base ? &loaded->current.history : NULL, tapes,
                                  &side->sources, settings, err) ||
        (is_in_store(side, settings) &&
         !history_store_round_window(&side->history, &settings->console, err)))
        return false;
    history_side_apply_window(&side->history);
    return (tapes->name ? select_in_tapes(side, tapes, settings, err)
                        : select_samples(side, settings, err)) &&
           assess(side, settings, err);
}

static bool make_report(struct loaded_report *loaded, const struct settings *settings,
                        struct error *err)
{
    struct selection *before = loaded->base.selection, *after = loaded->current.selection;

    loaded->report = (struct report){&settings->options, after, &loaded->current.health};
    if (!before)
        return true;
    if (history_has_base(&settings->history) &&
        !history_side_scale(&loaded->base.history, before, after, settings, err))
        return false;
    selections_share_names(before, after);
    loaded->report.diff = &loaded->diff;
    loaded->report.base_health = &loaded->base.health;
    return diff_compare(before, after, settings->diff, &loaded->diff, err);
}

bool load_report(struct loaded_report *loaded, const struct settings *settings, struct error *err)
{
    return convert_files(loaded, settings, err) && load_side(loaded, false, settings, err) &&
           (!settings_compare(settings) || load_side(loaded, true, settings, err)) &&
           make_report(loaded, settings, err);
}

static bool load_side_again(struct loaded_side *side, const struct loaded_side *first,
                            const struct settings *settings, struct error *err)
{
    history_side_repeat(&side->history, &first->history, settings);
    return (is_in_store(side, settings) ? history_store_check(settings, err)
                                        : sources_share(&first->sources, &side->sources, err)) &&
           select_samples(side, settings, err) && assess(side, settings, err);
}

bool load_again(struct loaded_report *again, const struct loaded_report *first,
                const struct settings *settings, struct error *err)
{
    return load_side_again(&again->current, &first->current, settings, err) &&
           (!settings_compare(settings) ||
            load_side_again(&again->base, &first->base, settings, err)) &&
           make_report(again, settings, err);
}

static void side_free(struct loaded_side *side)
{
    health_free(&side->health);
    selection_free(side->selection);
    sources_free(&side->sources);
    history_side_free(&side->history);
}

void load_free(struct loaded_report *loaded)
{
    diff_free(&loaded->diff);
    side_free(&loaded->base);
    side_free(&loaded->current);
}
