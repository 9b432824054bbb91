/* Every event that has a name on a host, for listing and for suggestions. */
#pragma once

#include "record/events/event_host.h"

/* In the order of the listing. */
enum event_family {
    FAMILY_SOFTWARE,
    FAMILY_HARDWARE,
    FAMILY_CACHE,
    FAMILY_OPROFILE,
    FAMILY_PMU,
    FAMILY_NATIVE,
    FAMILY_TRACEPOINT,
    FAMILY_COUNT,
};

struct catalog_entry {
    enum event_family family;
    char *name;
    char *description;
    string_array unit_masks; /* a line of text for each */
};

typedef ARRAY(struct catalog_entry) event_catalog;

/* Takes both strings. The entry is valid until the next is added. */
static inline struct catalog_entry *catalog_add(event_catalog *catalog, enum event_family family,
                                                char *name, char *description)
{
    array_push(catalog, (struct catalog_entry){family, name, description});
    return array_last(catalog);
}

event_catalog catalog_load(const struct event_host *host);
void catalog_free(event_catalog *catalog);

/* Fails with the names that are nearest to `name` as the way out. */
bool catalog_fail_unknown(const struct event_host *host, const char *name, struct error *err);
