/* Adding up the samples that a sieve selects, on all cores. */
#pragma once

#include "report/select/sieve.h"

struct scan;

struct scan *scan_new(const struct sieve *sieve);
void scan_free(struct scan *scan);

/* The sieve must be aimed at `input`. Also counts its samples of each event into `selection`. */
bool scan_input(struct scan *scan, const struct input *input, struct selection *selection,
                struct error *err);

/* Sets the selection's totals and tallies. */
void scan_finish(struct scan *scan, struct selection *selection);
