#include "record/watch.h"

#include <sys/eventfd.h>

void watch_set(struct watch *watch, const int fds[WATCH_COUNT], const struct sampler *sampler)
{
    watch->fds.count = 0;
    watch->cpu_count = sampler->cpus.count;
    for (int i = 0; i < WATCH_COUNT; i++)
        array_push(&watch->fds, (struct pollfd){fds[i], POLLIN});
    array_each (cpu, &sampler->cpus)
        array_push(&watch->fds, (struct pollfd){cpu->rings.samples.fd, POLLIN});
    array_each (cpu, &sampler->cpus)
        array_push(&watch->fds, (struct pollfd){cpu->rings.side_band.fd, POLLIN});
}

void watch_free(struct watch *watch)
{
    array_free(&watch->fds);
}

void watch_wait(struct watch *watch, uint64_t deadline_ns, bool heed_side_band)
{
    uint64_t time_ns = now_ns(), wait_ns = deadline_ns - MIN(deadline_ns, time_ns);
    struct timespec timeout = {(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)};

    ppoll(watch->fds.items, watch->fds.count - (heed_side_band ? 0 : watch->cpu_count), &timeout,
          NULL);
    if (watch_is_ready(watch, WATCH_SNAPSHOTTER))
        eventfd_read(watch->fds.items[WATCH_SNAPSHOTTER].fd, &(eventfd_t){0});
}
