#include "report/history/missing.h"

#include "format/support/text.h"
#include "report/history/coverage.h"
#include "report/history/time_window.h"

enum { MAX_LISTED = 8 };

void missing_see(struct missing *missing, const char *host, string_array labels, uint64_t from_ns,
                 uint64_t to_ns)
{
    const struct filter *filter = missing->filter;

    interner_add(&missing->hosts, string_bytes(host));
    array_each (label, &labels)
        interner_add(&missing->labels, string_bytes(*label));
    if (!filter_passes_host(filter, host, labels))
        return;
    missing->from_ns = missing->host_matched ? MIN(missing->from_ns, from_ns) : from_ns;
    missing->to_ns = MAX(missing->to_ns, to_ns);
    missing->host_matched = true;
    if (filter->from.kind == TIME_SINCE_EPOCH && to_ns <= filter->from.ns)
        missing->before_ns = MAX(missing->before_ns, to_ns);
    if (filter->to.kind == TIME_SINCE_EPOCH && from_ns >= filter->to.ns)
        missing->after_ns = MIN(missing->after_ns ?: UINT64_MAX, from_ns);
}

static void put_list(struct buffer *out, const struct interner *names)
{
    size_t count = names->entries.count;

    for (uint32_t id = 1; id <= MIN(count, MAX_LISTED); id++)
        buffer_printf(out, "%s%s", id > 1 ? ", " : "", interner_text(names, id));
    if (count > MAX_LISTED)
        buffer_printf(out, " and %s more", format_count(count - MAX_LISTED).text);
    buffer_put_string(out, count ? "" : "none");
}

static void explain_hosts(const struct missing *missing, struct buffer *advice, struct error *err)
{
    error_set(err, 0, false, "no recording in %s has the %shost and labels that were asked for",
              missing->source, missing->is_base ? "base's " : "");
    buffer_put_string(advice, "its hosts are: ");
    put_list(advice, &missing->hosts);
    if (filter_uses(missing->filter, MATCH_LABEL)) {
        buffer_put_string(advice, "; its labels are: ");
        put_list(advice, &missing->labels);
    }
}

static void explain_time(const struct missing *missing, struct buffer *advice, struct error *err)
{
    bool in_gap = missing->before_ns && missing->after_ns;
    char *times = in_gap ? local_times_describe(missing->before_ns, missing->after_ns)
                         : local_times_describe(missing->from_ns, missing->to_ns);

    error_set(err, 0, false, "%s has no recording from %s%s", missing->source,
              missing->filter->window ?: "any time", missing->is_base ? ", the base's window" : "");
    buffer_printf(advice, in_gap ? "there is a gap from %s." : "its recordings are from %s.",
                  times);
    free(times);
}

bool missing_fail(struct missing *missing, struct error *err)
{
    struct buffer advice = {0};

    if (!missing->hosts.entries.count)
        error_set(err, 0, false, "%s holds no recording yet", missing->source);
    else
        (missing->host_matched ? explain_time : explain_hosts)(missing, &advice, err);
    error_advise(err, "%s", buffer_string(&advice));
    buffer_free(&advice);
    interner_free(&missing->hosts);
    interner_free(&missing->labels);
    return false;
}
