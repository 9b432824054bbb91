#include "record/bundle/inbox/sampled_addresses.h"

#include <stdatomic.h>

#include "format/support/hash.h"
#include "record/bundler/protocol.h"

enum { CACHE_SLOTS = 16384, MAX_SPOTS = 16384, MAX_USER = 2048 };

struct sampled_addresses {
    _Atomic uint64_t cache[CACHE_SLOTS]; /* spots that need not be passed on again */
    /* A spot that finds no room stays out of the cache, so its next sample brings it again. */
    uint64_t spots[MAX_SPOTS];
    atomic_size_t spots_put, spots_taken;
    /* The oldest are overwritten. */
    _Atomic uint64_t user[MAX_USER];
    atomic_size_t user_put;
    size_t user_taken;
};

struct sampled_addresses *sampled_addresses_new(void)
{
    return NEW(struct sampled_addresses);
}

static void put_spot(struct sampled_addresses *addresses, uint64_t address)
{
    uint64_t spot = address / KERNEL_SPOT_BYTES * KERNEL_SPOT_BYTES;
    _Atomic uint64_t *slot = &addresses->cache[hash_pair(spot, 0) % CACHE_SLOTS];

    if (atomic_load_explicit(slot, memory_order_relaxed) == spot ||
        addresses->spots_put - addresses->spots_taken == MAX_SPOTS)
        return;
    addresses->spots[addresses->spots_put % MAX_SPOTS] = spot;
    addresses->spots_put++;
    *slot = spot;
}

static void put_user(struct sampled_addresses *addresses, uint64_t address)
{
    size_t count = atomic_load_explicit(&addresses->user_put, memory_order_relaxed);

    atomic_store_explicit(&addresses->user[count % MAX_USER], address, memory_order_relaxed);
    atomic_store_explicit(&addresses->user_put, count + 1, memory_order_release);
}

void sampled_addresses_put(struct sampled_addresses *addresses, const struct kernel_sample *sample)
{
    if ((int64_t)sample->ip >= 0) {
        put_user(addresses, sample->ip);
        return;
    }
    put_spot(addresses, sample->ip);
    for (size_t i = 0; i < sample->callchain.size / sizeof(uint64_t); i++) {
        uint64_t address = word_at(sample->callchain, i);

        if ((int64_t)address >= 0) {
            put_user(addresses, address);
            return;
        }
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            put_spot(addresses, address);
    }
}

void sampled_addresses_take_spots(struct sampled_addresses *addresses, u64_array *spots)
{
    size_t end = addresses->spots_put;

    for (size_t i = addresses->spots_taken; i < end; i++)
        array_push(spots, addresses->spots[i % MAX_SPOTS]);
    addresses->spots_taken = end;
}

void sampled_addresses_repeat_spots(struct sampled_addresses *addresses)
{
    for (size_t i = 0; i < CACHE_SLOTS; i++)
        addresses->cache[i] = 0;
}

void sampled_addresses_take_user(struct sampled_addresses *addresses, u64_array *user)
{
    size_t end = addresses->user_put;

    for (size_t i = end - MIN(end - addresses->user_taken, MAX_USER); i < end; i++)
        array_push(user, atomic_load(&addresses->user[i % MAX_USER]));
    addresses->user_taken = end;
}
