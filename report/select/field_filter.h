/* Selecting and weighing samples by the fields of their event, such as a tracepoint's. */
#pragma once

#include "format/profile.h"

/* One alternative: a text, which may hold * and ?; and the numbers that it stands for, if any. */
struct field_pattern {
    char *text;
    bool is_range;
    __int128 low, high;
};

struct field_test {
    char *name;
    bool negated;
    ARRAY(struct field_pattern) patterns;
};

#define WEIGH_BY_EVENTS "events"

struct field_criteria {
    ARRAY(struct field_test) tests; /* a sample must pass all */
    const char *weight;             /* a field, WEIGH_BY_EVENTS, or NULL for the recorded weight */
};

/* NAME=LIST, NAME!=LIST, NAME<N, NAME<=N, NAME>N or NAME>=N. A LIST may hold ranges, as in 3-9. */
bool field_criteria_add(struct field_criteria *criteria, const char *text, struct error *err);
void field_criteria_free(struct field_criteria *criteria);

static inline bool field_criteria_are_used(const struct field_criteria *criteria)
{
    return criteria->tests.count || criteria->weight;
}

/* Fails, and says what there is, unless the event has all that they name, of the right types. */
bool field_criteria_check(const struct field_criteria *criteria, const struct profile_event *event,
                          struct error *err);
const struct sample_field *event_field_require(const struct profile_event *event, const char *name,
                                               struct error *err);

/* Where the fields of one sample are. `tables` and `event` are those of its own file. */
struct sample_fields {
    const struct profile *tables;
    const struct profile_event *event;
    const struct sample_block *block;
    size_t row;
};

struct field_value {
    const struct sample_field *field; /* NULL if the sample has none of that name */
    uint64_t number;
    const char *text; /* for VALUE_TEXT. It lasts as long as `tables` */
};

struct field_value sample_value(const struct sample_fields *fields, const char *name);

/* Gives the stack 0 to the samples that fail a test, and to the others their new weight. */
void field_criteria_apply(const struct field_criteria *criteria, const struct profile *tables,
                          const struct profile_event *event, const struct sample_block *block);
