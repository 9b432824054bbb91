/*
 * A CPU's two rings. Each belongs to an idle event on the recorder, and other events are sent to
 * it: a ring that belonged to a thread of the target would hang up when that thread exits.
 */
#pragma once

#include "record/pump/ring.h"

struct owned_ring {
    struct ring ring;
    int fd; /* readable when it is time to copy */
};

struct ring_sizes {
    uint64_t samples_bytes, side_band_bytes; /* powers of two, of a page or more */
};

struct cpu_rings {
    uint32_t cpu;
    struct owned_ring samples, side_band;
};

/* On failure nothing stays open, and `err->code` is EPERM or ENOMEM if smaller rings may work. */
bool cpu_rings_open(struct cpu_rings *rings, uint32_t cpu, struct ring_sizes sizes,
                    size_t wake_bytes, struct error *err);
void cpu_rings_close(struct cpu_rings *rings);

/* The locked memory that they take. */
uint64_t ring_sizes_total(struct ring_sizes sizes);
/* Halves one of them. False if both are as small as they may be. */
bool ring_sizes_shrink(struct ring_sizes *sizes);

/*
 * Makes the kernel write a record to the ring, and so the LOST record that it has held back. The
 * calling thread must be the one that opened it; it visits the CPU, if it is allowed to.
 */
void cpu_rings_flush_loss(const struct cpu_rings *rings, enum tape_kind kind);
