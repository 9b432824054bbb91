#include "report/writer/table/wait_summary.h"

#include "format/support/units.h"
#include "report/writer/quote.h"

enum { MAX_IDLE_PLACES = 3 };

/* The index of the largest. */
static size_t largest(const uint64_t *values, size_t count)
{
    size_t index = 0;

    for (size_t i = 1; i < count; i++)
        index = values[i] > values[index] ? i : index;
    return index;
}

void put_wait_kinds(struct buffer *out, const struct selection *selection)
{
    struct wait_totals left = selection->waits;
    const char *separator = "";

    for (size_t kind; left.by_kind[kind = largest(left.by_kind, WAIT_KIND_END)]; separator = ", ") {
        buffer_printf(out, "%s%s %s", separator, wait_kind_names[kind],
                      format_duration(left.by_kind[kind]).text);
        if (kind == WAIT_CPU && left.throttled)
            buffer_printf(out, " (%s throttled by a cgroup)", format_duration(left.throttled).text);
        left.by_kind[kind] = 0;
    }
}

void put_idle_waits(struct buffer *out, const struct selection *selection)
{
    u64_array left = {0};

    array_extend(&left, selection->profile.functions.count);
    for (size_t function = 0; function < selection->idle_ns.count; function++)
        left.items[selection->symbols.items[function]] += selection->idle_ns.items[function];
    buffer_printf(out, "%s of waiting for work", format_duration(selection->idle.weight).text);
    for (size_t shown = 0, function; left.items[function = largest(left.items, left.count)];
         shown++) {
        if (shown == MAX_IDLE_PLACES) {
            buffer_put_string(out, " and elsewhere");
            break;
        }
        buffer_printf(out, "%s%s", shown ? ", " : " in ",
                      selection->profile.functions.items[function].name);
        left.items[function] = 0;
    }
    buffer_put_string(out, "; --idle includes it");
    array_free(&left);
}

json_t *wait_kinds_json(const struct selection *selection)
{
    json_t *kinds = allocated(json_object());

    for (size_t kind = 0; kind < WAIT_KIND_END; kind++)
        json_put(kinds, wait_kind_names[kind], json_count(selection->waits.by_kind[kind]));
    json_put(kinds, "throttled", json_count(selection->waits.throttled));
    return kinds;
}
