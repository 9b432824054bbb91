/* Making the base of a diff as long as the other side. */
#pragma once

#include "report/select/selection.h"

/* How long it was recorded, added up over its hosts. */
double selection_recorded_ns(const struct selection *selection);

/* Multiplies every weight. The samples stay, so the test for noise knows how few they are. */
void selection_scale(struct selection *selection, double factor);
