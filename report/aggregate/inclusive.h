/* Each group's total with its callees. */
#pragma once

#include "report/aggregate/groups.h"

/*
 * Indexed by group, for the caller to free. A sample counts once, however often the group recurs
 * in its stack. `groups` must be by code, and gains those of the callers.
 */
struct measure *inclusive_totals(struct groups *groups);
