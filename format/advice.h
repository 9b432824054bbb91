/* What rec and rpt both say about a recording, so that they agree. */
#pragma once

#include "format/tape.h"

/*
 * `lost` as a percentage of all that the kernel produced. A ring loses other processes' samples and
 * duplicates along with the rest, so those that were `discarded` belong to the whole.
 */
double loss_percent(uint64_t lost, uint64_t kept, uint64_t discarded, uint64_t all_lost);

/* The option that gives this recording fewer samples, such as "a lower -F"; or more. */
const char *advice_for_fewer_samples(const struct tape_header *header);
const char *advice_for_more_samples(const struct tape_header *header);

/* Whether a header's note tells of privileges that rec lacked. It said so itself at the start. */
bool note_is_about_privileges(const char *note);
