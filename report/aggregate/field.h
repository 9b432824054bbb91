/* What a row can be labelled with. A view is little more than a list of these. */
#pragma once

#include "format/support/hash.h"
#include "report/aggregate/cell.h"
#include "report/aggregate/name_match.h"
#include "report/select/selection.h"

enum side { SIDE_CURRENT, SIDE_BASE };
enum demangling { DEMANGLE_NORMAL, DEMANGLE_NONE, DEMANGLE_SMART };

/* The samples that are grouped, and how their code is labelled. */
struct grouping {
    const struct selection *sides[SIDE_BASE + 1]; /* the base is NULL without a diff */
    const struct name_match *names;               /* and so is this */
    bool inlines;                                 /* inlined functions have their own groups */
    bool long_names;
    enum demangling demangling;
};

enum field {
    FIELD_IMAGE,
    FIELD_SYMBOL,
    FIELD_SYMBOL_ADDRESS,
    FIELD_SYMBOL_SOURCE,
    FIELD_SYMBOL_FILE,
    FIELD_SYMBOL_LINE,
    FIELD_ADDRESS,
    FIELD_SOURCE,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_HOST,
    FIELD_LABELS,
    FIELD_CGROUP,
    FIELD_MAIN_CGROUP, /* of a process or thread, which may have moved */
    FIELD_PID,
    FIELD_INNER_PID,
    FIELD_PROCESS,
    FIELD_COMMAND,
    FIELD_PROCESS_IDENTITY,
    FIELD_TID,
    FIELD_THREAD,
    FIELD_THREAD_IDENTITY,
    FIELD_CPU,
    FIELD_END,
};

enum field_scope { OF_FUNCTION, OF_FRAME, OF_THREAD, OF_CPU };

struct field_traits {
    struct column column;
    enum field_scope scope;
    bool describes; /* it does not tell rows apart; a row shows that of its heaviest part */
    bool per_run;   /* it differs from run to run, so a diff leaves it out */
};

extern const struct field_traits field_traits[FIELD_END];

/* What is being labelled: a frame and the function that it counts for, or a thread on a CPU. */
struct subject {
    const struct selection *selection;
    uint32_t frame, function, thread, cpu;
};

/* Text that is not the profile's own is kept in `strings`. */
struct cell field_value(enum field field, const struct subject *subject,
                        const struct grouping *grouping, struct interner *strings);
