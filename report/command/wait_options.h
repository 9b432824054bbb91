/* rpt's options for waits and for the fields of events. */
#pragma once

#include "format/support/options.h"
#include "report/view/view.h"

/* The offsets of these rows count from a struct filter. */
extern const struct option_group wait_filter_options;

/*
 * Gives `filter` what the view and the options imply. With `for_reading`, as in text, waits end in
 * the program's own code, and those of idle threads are left out.
 */
void wait_options_settle(struct filter *filter, const struct view *view,
                         const struct view_options *options, bool for_reading);
