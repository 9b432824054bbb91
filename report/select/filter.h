/*
 * Which samples a report is about, as the command line says. A zeroed filter passes all but idle.
 */
#pragma once

#include "report/select/field_filter.h"

enum criterion {
    /* Of the sample's thread. */
    MATCH_PID,
    MATCH_TID,
    MATCH_COMM,   /* the name of the thread, or of its process */
    MATCH_CGROUP, /* or one below it */
    MATCH_HOST,
    MATCH_LABEL,
    /* Of the code that was running. */
    MATCH_IMAGE,
    MATCH_SYMBOL,
    MATCH_FILE,
    /* Of any function on the stack. */
    MATCH_STACK,
    MATCH_CPU,
    MATCH_END,
};

struct pattern {
    char *text;               /* a name, which may hold * and ? */
    uint64_t low, high;       /* or a range of numbers */
    struct name_regex *regex; /* or this */
    unsigned clause;          /* of a focus: a stack must match a pattern of each clause */
};

typedef ARRAY(struct pattern) pattern_array;

struct time_bound {
    enum { TIME_OPEN, TIME_SINCE_START, TIME_SINCE_EPOCH } kind;
    uint64_t ns;
};

/* Where the stacks of waits end. wait_stacks.h has the rules. */
enum wait_end { WAITS_END_AS_RECORDED, WAITS_END_AT_CALL, WAITS_END_AT_OWN_CODE };

#define OFF_CPU_EVENT "off-cpu"
#define WALL_EVENT "wall"

struct wait_criteria {
    unsigned kinds; /* a bit for each enum wait_kind that passes; 0 for all */
    enum wait_end end;
    bool without_idle; /* unless the filter has `idle`, or next to nothing else is selected */
    bool never_idle;   /* even then */
};

struct filter {
    const char *event; /* NULL: the first */
    /* A sample matches a wanted pattern of each criterion that has some, and no unwanted one. */
    pattern_array wanted[MATCH_END], unwanted[MATCH_END];
    struct time_bound from, to;
    bool idle;
    bool hide_kernel;        /* time in the kernel counts for the user function that entered it */
    bool interpreter_frames; /* stay in stacks that have frames of their language */
    struct wait_criteria waits;
    struct field_criteria fields;
    bool programs_only; /* no samples in libraries or the kernel */
    /* For headers, or NULL: the dates that --time meant, and how a base was chosen and scaled. */
    const char *window, *as_base;
    string_array words; /* the options that were given, for headers */
};

/* Adds the patterns in `value`, a list with commas. `option` is how the user spelt it. */
bool filter_add(struct filter *filter, enum criterion criterion, bool wanted, const char *option,
                const char *value, struct error *err);
/* Adds the kinds in `value`, a list with commas. */
bool filter_add_wait_kinds(struct filter *filter, const char *value, struct error *err);
bool filter_add_field_test(struct filter *filter, const char *value, struct error *err);
enum { MAX_FOCUS_CLAUSES = 6 };
/* A focus that must hold as well as those before. Plain ones are alternatives, in clause 0. */
bool filter_add_focus_clause(struct filter *filter, const char *value, struct error *err);
void filter_free(struct filter *filter);

/* By its name or linkage name, with or without its signature. `pattern` may hold * and ?. */
bool function_matches(const char *pattern, const struct profile_function *function);

/* Whether any of `patterns` matches. `row` is a thread, a frame or a CPU, as `criterion` needs. */
bool patterns_match(const pattern_array *patterns, enum criterion criterion,
                    const struct profile *profile, uint32_t row);
bool patterns_match_function(const pattern_array *patterns,
                             const struct profile_function *function);
/* Whether `row` passes the criteria from `first` to `last`. Not for MATCH_STACK. */
bool filter_passes(const struct filter *filter, enum criterion first, enum criterion last,
                   const struct profile *profile, uint32_t row);

static inline bool filter_uses(const struct filter *filter, enum criterion criterion)
{
    return filter->wanted[criterion].count || filter->unwanted[criterion].count;
}

static inline bool filter_has_time(const struct filter *filter)
{
    return filter->from.kind != TIME_OPEN || filter->to.kind != TIME_OPEN;
}
