/* A diff as a check that passes or fails: --fail-above. */
#pragma once

#include "format/support/console.h"
#include "report/view/view.h"

enum { EXIT_GREW = 3 };

/*
 * Sets `*grew` if the total or a function grew by over `limit_percent`, beyond noise, and says what
 * did. Fails if the two recordings are too poor to tell.
 */
bool gate_check(const struct report *report, double limit_percent, const struct console *console,
                bool *grew, struct error *err);
