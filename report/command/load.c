#include "report/command/load.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/select/no_match.h"
#include "report/source/choose.h"

bool load_choose(struct loaded_report *loaded, const struct settings *settings, struct error *err)
{
    const struct console *console = &settings->console;
    const char *base = NULL;

    if (settings->base) {
        if (!choose_profile(settings->base, NULL, console, &loaded->base.sources.names, err) ||
            !choose_sessions(settings->base_sessions, &loaded->base.sources.names, err))
            return false;
        base = settings->sessions & SESSION_CURRENT ? loaded->base.sources.names.items[0] : NULL;
    }
    if (!settings->operands.count && !choose_in_folder(settings->session_dir ?: ".", base, console,
                                                       &loaded->current.sources.names, err))
        return false;
    array_each (operand, &settings->operands)
        if (!choose_profile(*operand, base, console, &loaded->current.sources.names, err))
            return false;
    return choose_sessions(settings->sessions, &loaded->current.sources.names, err);
}

static bool convert_recordings(struct loaded_report *loaded, const struct console *console,
                               struct error *err)
{
    return sources_prepare(&loaded->base.sources, &loaded->current.sources, console, err) &&
           sources_prepare(&loaded->current.sources, &loaded->base.sources, console, err);
}

static bool load(struct loaded_side *side, const struct settings *settings, struct error *err)
{
    unsigned keys = settings->view->keys;
    uint64_t start_ns = now_ns();

    if (settings->base || (keys & BY_FRAME && settings->options.inclusive))
        keys |= BY_STACK;
    side->selection = selection_load(&side->sources, &settings->filter, keys, err);
    if (!side->selection ||
        (settings->global_percent && !selection_widen_whole(side->selection, err)))
        return false;
    console_detail(&settings->console, "read %s samples and %s stacks from %zu file%s in %s",
                   format_count(side->selection->profile.sample_count).text,
                   format_count(side->selection->profile.stacks.count - 1).text,
                   side->sources.names.count, plural(side->sources.names.count),
                   format_duration(now_ns() - start_ns).text);
    health_assess(side->selection, &side->health);
    return side->selection->total.samples ||
           explain_empty_selection(side->selection, &settings->console, err);
}

static bool select_samples(struct loaded_report *loaded, const struct settings *settings,
                           struct error *err)
{
    if (!load(&loaded->current, settings, err))
        return false;
    loaded->report =
        (struct report){&settings->options, loaded->current.selection, &loaded->current.health};
    if (settings->base) {
        if (!load(&loaded->base, settings, err))
            return false;
        selections_share_names(loaded->base.selection, loaded->current.selection);
        if (!diff_compare(loaded->base.selection, loaded->current.selection, settings->diff,
                          &loaded->diff, err))
            return false;
        loaded->report.diff = &loaded->diff;
        loaded->report.base_health = &loaded->base.health;
    }
    return true;
}

static void side_free(struct loaded_side *side)
{
    health_free(&side->health);
    selection_free(side->selection);
    sources_free(&side->sources);
}

bool load_report(struct loaded_report *loaded, const struct settings *settings, struct error *err)
{
    return convert_recordings(loaded, &settings->console, err) &&
           select_samples(loaded, settings, err);
}

void load_free(struct loaded_report *loaded)
{
    diff_free(&loaded->diff);
    side_free(&loaded->base);
    side_free(&loaded->current);
}
