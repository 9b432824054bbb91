/* An empty selection is never left unexplained. */
#pragma once

#include "format/support/console.h"
#include "report/select/selection.h"

/* Says which filter matched nothing, and what there is to match, the busiest first. */
bool explain_empty_selection(const struct selection *selection, const struct console *console,
                             struct error *err);
