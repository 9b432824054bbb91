#include "record/count/overlap.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "record/attach/cpu_rings.h"
#include "record/attach/refusal.h"

enum { RING_BYTES = 64 << 10 };

static const struct tape_event report_form = {
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID,
    .sample_id_all = true,
};

struct overlap {
    struct attachment *counters;
    ARRAY(struct cpu_rings) rings; /* of each pair, only that for samples is used */
    struct id_map counter_by_id;   /* to an index plus 1 */
    uint8_t scratch[RECORD_MAX_BYTES];
};

void overlap_prepare(struct perf_event_attr *attr)
{
    attr->context_switch = true;
    attr->use_clockid = true; /* as the rings have */
    attr->clockid = CLOCK_MONOTONIC;
    attr->sample_type = report_form.sample_type;
    attr->sample_id_all = report_form.sample_id_all;
}

static bool add_ring(struct overlap *overlap, uint32_t cpu, size_t cpu_count, struct error *err)
{
    const struct ring_sizes sizes = {RING_BYTES, (uint64_t)sysconf(_SC_PAGESIZE)};
    struct cpu_rings rings;

    if (!cpu_rings_open(&rings, cpu, sizes, sizes.samples_bytes / 4, err))
        return err->code == EPERM &&
               refusal_fail_locked_memory(ring_sizes_total(sizes) * cpu_count, cpu_count, err);
    array_push(&overlap->rings, rings);
    return true;
}

static bool connect_counters(struct overlap *overlap, uint32_t cpu, int ring_fd, struct error *err)
{
    for (uint32_t i = 0; i < overlap->counters->descriptors.count; i++) {
        const struct descriptor *counter = &overlap->counters->descriptors.items[i];
        uint64_t id;

        if (counter->cpu != cpu)
            continue;
        if (ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) != 0 ||
            ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0)
            return fail_errno(err, errno, "cannot connect a counter to its ring");
        id_map_set(&overlap->counter_by_id, id, 0, i + 1);
    }
    return true;
}

struct overlap *overlap_new(struct attachment *counters, const u32_array *cpus, struct error *err)
{
    struct overlap *overlap = NEW(struct overlap);

    overlap->counters = counters;
    array_each (cpu, cpus) {
        if (!add_ring(overlap, *cpu, cpus->count, err) ||
            !connect_counters(overlap, *cpu, array_last(&overlap->rings)->samples.fd, err)) {
            overlap_free(overlap);
            return NULL;
        }
    }
    return overlap;
}

void overlap_free(struct overlap *overlap)
{
    if (!overlap)
        return;
    array_each (rings, &overlap->rings)
        cpu_rings_close(rings);
    array_free(&overlap->rings);
    id_map_free(&overlap->counter_by_id);
    free(overlap);
}

/* `earliest` maps a thread and an event to the number of the first counter that reported it. */
static void take_report(struct overlap *overlap, const struct record_origin *origin,
                        struct id_map *earliest)
{
    struct descriptor *counters = overlap->counters->descriptors.items;
    uint32_t number = id_map_get(&overlap->counter_by_id, origin->id, 0);

    /* A thread that is ending may have lost its id already. */
    if (!number || (int32_t)origin->tid <= 0)
        return;

    uint32_t event = counters[number - 1].event;
    uint32_t other = id_map_get(earliest, origin->tid, event);

    if (other && other != number)
        close_fd(&counters[MAX(other, number) - 1].fd);
    id_map_set(earliest, origin->tid, event, other ? MIN(other, number) : number);
}

void overlap_check(struct overlap *overlap)
{
    array_each (rings, &overlap->rings) {
        struct ring *ring = &rings->samples.ring;
        /* Only for one ring's worth of records, in which no thread id is used again. */
        struct id_map earliest = {0};
        uint64_t head = ring_head(ring);

        for (uint64_t position = ring_tail(ring); position < head;) {
            struct kernel_record record = ring_read(ring, &position, overlap->scratch);
            struct record_origin origin;

            if (record.type == PERF_RECORD_SWITCH &&
                kernel_origin_parse(&report_form, &record, &origin))
                take_report(overlap, &origin, &earliest);
        }
        ring_release(ring, head);
        id_map_free(&earliest);
    }
}
