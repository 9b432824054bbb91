/* How far a selection can be trusted: its recordings' health added up, and what to do about it. */
#pragma once

#include "report/select/selection.h"

/* Sentences for people. They may quote names from the recording, which are any bytes. */
struct warning {
    const char *kind; /* "lost", "coverage"...; doc/health.md lists them */
    char *problem;
    char *advice;       /* may be "" */
    bool minor;         /* too small to stand above a table: only --info and the page show it */
    bool about_callers; /* it does not matter to a table of the code that was running */
};

/* It is shown as a note: a plain fact about the recording, or a minor fault. */
static inline bool warning_is_note(const struct warning *warning)
{
    return warning->minor || strcmp(warning->kind, "note") == 0;
}

/* The problem, then the advice. */
static inline void put_warning(struct buffer *out, const struct warning *warning)
{
    buffer_printf(out, "%s%s%s", warning->problem, *warning->advice ? " " : "", warning->advice);
}

struct health {
    struct profile_health sum; /* of all recordings, without `doubts` and `stop_reason` */
    double coverage;           /* 1 is all; negative if unknown */
    uint64_t doubt_ns;
    double lost_percent;
    /* Of `judged` samples: those of the selected event, or of all where a profile does not tell. */
    uint64_t truncated, judged;
    struct amount unnamed[UNNAMED_END]; /* of the selection; [NAMED] is the rest */
    ARRAY(struct warning) warnings;     /* the gravest first */
};

void health_assess(const struct selection *selection, struct health *health);
void health_free(struct health *health);

/* A cause of missing names. */
struct cause {
    const char *key;     /* for JSON */
    const char *problem; /* follows "because" */
    const char *advice;
};

extern const struct cause unnamed_causes[UNNAMED_END];
