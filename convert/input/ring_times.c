#include "convert/input/ring_times.h"

uint64_t ring_times_advance(struct ring_times *times, const struct record_origin *origin,
                            uint64_t start_ns)
{
    uint32_t row = id_map_get(&times->row_by_cpu, origin->cpu, 0);

    if (!row) {
        array_push(&times->last_ns, start_ns);
        row = (uint32_t)times->last_ns.count;
        id_map_set(&times->row_by_cpu, origin->cpu, 0, row);
    }

    uint64_t before_ns = times->last_ns.items[row - 1];

    times->last_ns.items[row - 1] = origin->time_ns;
    return before_ns;
}

void ring_times_free(struct ring_times *times)
{
    id_map_free(&times->row_by_cpu);
    array_free(&times->last_ns);
}
