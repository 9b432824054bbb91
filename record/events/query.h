/* Questions about this host's events: the job of OProfile's ophelp. */
#pragma once

#include <stdio.h>

#include "record/events/events.h"

struct event_query {
    bool list;  /* all events; or, in detail, those whose names hold one of the words */
    bool check; /* how each of the words, and of the request's events, is encoded */
    bool cpu_type;
    bool default_event;
    const char *other_cpu; /* answer for this one of libpfm4's PMUs, and not for the host's */
};

static inline bool event_query_is_asked(const struct event_query *query)
{
    return query->list || query->check || query->cpu_type || query->default_event ||
           query->other_cpu;
}

bool event_query_answer(const struct event_query *query, const struct event_request *request,
                        const string_array *words, FILE *out, struct error *err);
