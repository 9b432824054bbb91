/*
 * Drops from a sample every word of the program's that points neither into its code nor into the
 * sampled stack. It interprets none of them. format/mask.h describes the result.
 */
#pragma once

#include "record/mask/address_spaces.h"

/*
 * Writes the masked record to `room`, and returns it. `sample` is `record`, parsed. The unused tail
 * of a stack copy is left out, so the record is never larger than record_copy_size() says.
 */
struct kernel_record mask_sample(struct address_spaces *spaces, const struct tape_header *header,
                                 const struct tape_event *event, const struct kernel_record *record,
                                 const struct kernel_sample *sample, uint8_t *room);
