/* The kernel's side of a ring, in ordinary memory: it writes records, and loses them when full. */
#pragma once

#include "record/pump/record_copy.h"
#include "record/pump/ring.h"

enum { SIMULATED_EVENT_ID = 7 };

struct simulated_ring {
    struct ring ring;
    uint64_t unreported, lost;
};

static inline struct simulated_ring simulated_ring_new(size_t size)
{
    return (struct simulated_ring){
        {NEW(struct perf_event_mmap_page), memory_zeroed(size, 1), size}};
}

static inline void simulated_ring_free(struct simulated_ring *simulated)
{
    free(simulated->ring.control);
    free(simulated->ring.data);
}

static inline size_t simulated_ring_room(const struct simulated_ring *simulated)
{
    const struct ring *ring = &simulated->ring;

    return ring->size - 1 -
           (ring_head(ring) - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE));
}

static inline uint64_t task_word(uint32_t pid, uint32_t tid)
{
    return pid + tid * (UINT64_C(1) << 32);
}

static inline uint64_t header_word(uint32_t type, uint16_t misc, size_t size)
{
    return type | (uint64_t)misc << 32 | (uint64_t)size << 48;
}

static inline void simulated_ring_append(struct simulated_ring *simulated, const void *record,
                                         size_t size)
{
    struct ring *ring = &simulated->ring;
    uint64_t head = ring_head(ring);
    size_t offset = head & (ring->size - 1), front = MIN(size, ring->size - offset);

    memcpy(ring->data + offset, record, front);
    memcpy(ring->data, (const uint8_t *)record + front, size - front);
    __atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);
}

/* `words` are the whole record. A loss is reported before the next record that fits. */
static inline void simulated_ring_write(struct simulated_ring *simulated, const uint64_t *words,
                                        struct record_origin origin)
{
    uint64_t lost[] = {0,
                       SIMULATED_EVENT_ID,
                       simulated->unreported,
                       task_word(origin.pid, origin.tid),
                       origin.time_ns,
                       origin.cpu,
                       SIMULATED_EVENT_ID};
    size_t size = words[0] >> 48;

    if (size + (simulated->unreported ? sizeof lost : 0) > simulated_ring_room(simulated)) {
        simulated->unreported++;
        simulated->lost++;
        return;
    }
    lost[0] = header_word(PERF_RECORD_LOST, 0, sizeof lost);
    if (simulated->unreported)
        simulated_ring_append(simulated, lost, sizeof lost);
    simulated->unreported = 0;
    simulated_ring_append(simulated, words, size);
}

/* Any record but a sample: at most 8 words of `body`, and the trailer. */
static inline void simulated_ring_write_other(struct simulated_ring *simulated, uint32_t type,
                                              uint16_t misc, const uint64_t *body, size_t body_size,
                                              struct record_origin origin)
{
    uint64_t trailer[] = {task_word(origin.pid, origin.tid), origin.time_ns, origin.cpu,
                          SIMULATED_EVENT_ID};
    uint64_t words[1 + 8 + COUNT_OF(trailer)] = {
        header_word(type, misc, sizeof(uint64_t) + body_size + sizeof trailer)};

    memcpy(words + 1, body, body_size);
    memcpy(words + 1 + body_size / sizeof *body, trailer, sizeof trailer);
    simulated_ring_write(simulated, words, origin);
}

/* A sample of an event with RECORD_SAMPLE_START and nothing else. */
static inline void simulated_ring_write_sample(struct simulated_ring *simulated,
                                               struct record_origin origin)
{
    uint64_t words[] = {
        0,         SIMULATED_EVENT_ID, 0x1000, task_word(origin.pid, origin.tid), origin.time_ns,
        origin.cpu};

    words[0] = header_word(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof words);
    simulated_ring_write(simulated, words, origin);
}
