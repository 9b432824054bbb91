/* What the pump's thread sleeps on between rounds. */
#pragma once

#include <poll.h>

#include "record/attach/sampler.h"

enum watched {
    WATCH_STOP,
    WATCH_REQUEST,
    WATCH_TARGET,
    WATCH_WRITER,
    WATCH_SNAPSHOTTER,
    WATCH_COUNT
};

/* A zeroed watch is empty. */
struct watch {
    ARRAY(struct pollfd) fds; /* those above, the sample rings, and the side-band rings */
    size_t cpu_count;
};

/* Replaces what it watches. */
void watch_set(struct watch *watch, const int fds[WATCH_COUNT], const struct sampler *sampler);
void watch_free(struct watch *watch);

/* Sleeps until something is ready or the deadline comes, and clears the snapshotter's eventfd. */
void watch_wait(struct watch *watch, uint64_t deadline_ns, bool heed_side_band);

/* As of the last wait. */
static inline bool watch_is_ready(const struct watch *watch, enum watched which)
{
    return watch->fds.items[which].revents != 0;
}
