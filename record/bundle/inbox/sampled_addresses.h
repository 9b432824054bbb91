/*
 * A lossy copy of sampled addresses, from the pump to the bundle's thread. It tells which kernel
 * symbols are needed, and which files first. Neither side takes a lock or waits.
 */
#pragma once

#include "format/kernel_record.h"

struct sampled_addresses;

/* For free(). */
struct sampled_addresses *sampled_addresses_new(void);

/* For the pump's thread. */
void sampled_addresses_put(struct sampled_addresses *addresses, const struct kernel_sample *sample);

/* The rest are for the bundle's thread. */

/* Appends spots of the kernel that were not given before, or seldom; see KERNEL_SPOT_BYTES. */
void sampled_addresses_take_spots(struct sampled_addresses *addresses, u64_array *spots);
/* Other code may have come to lie at spots, so they are to be given again. */
void sampled_addresses_repeat_spots(struct sampled_addresses *addresses);
/* Appends where user code was sampled since the last call, or the last few thousand of those. */
void sampled_addresses_take_user(struct sampled_addresses *addresses, u64_array *user);
