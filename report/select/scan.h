/* Adding up the samples that a sample filter selects, on all cores. */
#pragma once

#include "report/select/sample_filter.h"

struct scan;

struct scan *scan_new(const struct sample_filter *filter);
void scan_free(struct scan *scan);

/*
 * The filter must be prepared for `input`. Also counts its samples of each event into `selection`.
 */
bool scan_input(struct scan *scan, const struct input *input, struct selection *selection,
                struct error *err);

/* Sets the selection's totals and buckets. */
void scan_finish(struct scan *scan, struct selection *selection);
