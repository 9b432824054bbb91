#include "record/events/catalog.h"

#include <ctype.h>

#include "format/support/text.h"
#include "record/events/generic.h"
#include "record/events/native.h"
#include "record/events/pmu.h"
#include "record/events/tracepoint.h"

enum { MAX_SUGGESTIONS = 3 };

event_catalog catalog_load(const struct event_host *host)
{
    event_catalog catalog = {0};

    generic_events_describe(&catalog);
    pmu_events_describe(host, &catalog);
    native_events_describe(&catalog);
    tracepoints_describe(host, &catalog);
    return catalog;
}

void catalog_free(event_catalog *catalog)
{
    array_each (entry, catalog) {
        free(entry->name);
        free(entry->description);
        string_array_free(&entry->unit_masks);
    }
    array_free(catalog);
}

/* Without the differences of case, and between _ and -. */
static char *plain_spelling(const char *name)
{
    char *plain = string_copy(name);

    for (char *at = plain; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return plain;
}

/* A tracepoint is near to its name without the subsystem, too. */
static size_t distance_to(const char *typed, const char *name)
{
    char *plain = plain_spelling(name);
    const char *colon = strrchr(plain, ':');
    size_t distance = text_distance(typed, plain);

    if (colon) {
        size_t short_distance = text_distance(typed, colon + 1);

        distance = MIN(distance, short_distance);
    }
    free(plain);
    return distance;
}

bool catalog_fail_unknown(const struct event_host *host, const char *name, struct error *err)
{
    event_catalog catalog = catalog_load(host);
    char *typed = plain_spelling(name);
    size_t best = MIN(strlen(name) / 3, 3), found = 0;
    struct buffer similar = {0};

    array_each (entry, &catalog) {
        size_t distance = distance_to(typed, entry->name);

        if (distance < best) {
            best = distance;
            found = similar.size = 0;
        }
        if (distance == best && found++ < MAX_SUGGESTIONS)
            buffer_printf(&similar, "%s%s", similar.size ? " or " : "", entry->name);
    }
    error_set(err, 0, true, "unknown event '%s'", name);
    if (found)
        error_advise(err, "did you mean %s?", buffer_string(&similar));
    else if (!native_events_available())
        error_advise(err, "'" REC_NAME " --list-events' shows what this host can record; this "
                          "build lacks libpfm4, so give the CPU's own events as rNNNN.");
    else
        error_advise(err, "'" REC_NAME " --list-events' shows what this host can record.");
    buffer_free(&similar);
    free(typed);
    catalog_free(&catalog);
    return false;
}
