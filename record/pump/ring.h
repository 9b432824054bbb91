/*
 * The reader's side of a kernel ring. Positions only grow; the bytes from the tail to the head are
 * whole records, which stay as they are until the tail has passed them.
 */
#pragma once

#include "format/kernel_record.h"

enum { RECORD_MAX_BYTES = UINT16_MAX };

struct ring {
    struct perf_event_mmap_page *control;
    uint8_t *data;
    size_t size; /* a power of two */
};

static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const struct ring *ring)
{
    return ring->control->data_tail;
}

/* Sequentially consistent, so that a head read afterwards shows if the ring was full until then. */
static inline void ring_release(struct ring *ring, uint64_t tail)
{
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_SEQ_CST);
}

/*
 * Records with a stack copy lie too far apart for the CPU to foresee. `size` is a guess. Unless it
 * is inlined early, gcc drops the call as having no effect.
 */
__attribute__((always_inline)) static inline void ring_prefetch(const struct ring *ring,
                                                                uint64_t position, size_t size)
{
    enum { LINE_BYTES = 64, FIELD_BYTES = 4 * LINE_BYTES };

    for (size_t offset = 0; offset < FIELD_BYTES; offset += LINE_BYTES)
        __builtin_prefetch(ring->data + ((position + offset) & (ring->size - 1)));
    __builtin_prefetch(ring->data + ((position + size - 1) & (ring->size - 1)));
}

/*
 * Reads the record at `*position`, and moves that past it. A record that wraps around is put
 * together in `scratch`, which has RECORD_MAX_BYTES.
 */
static inline struct kernel_record ring_read(const struct ring *ring, uint64_t *position,
                                             uint8_t *scratch)
{
    size_t offset = *position & (ring->size - 1), room = ring->size - offset;
    const uint8_t *start = ring->data + offset;
    struct perf_event_header header;

    memcpy(&header, start, sizeof header);
    header.size = MAX(header.size, sizeof header);
    if (header.size > room) {
        memcpy(scratch, start, room);
        memcpy(scratch + room, ring->data, header.size - room);
        start = scratch;
    }
    *position += header.size;
    return (struct kernel_record){
        header.type, header.misc, {start + sizeof header, header.size - sizeof header}};
}
