#include "record/attach/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/support/file.h"

enum { MANY_DESCRIPTORS = 1000 };

bool descriptor_read(const struct descriptor *descriptor, struct event_reading *reading)
{
    *reading = (struct event_reading){0};
    return read(descriptor->fd, reading, sizeof *reading) > 0;
}

double descriptors_share_running(const descriptor_array *descriptors, uint32_t event,
                                 size_t sharers)
{
    double enabled_ns = 0, running_ns = 0, count = 0, stopped = 0;

    array_each (descriptor, descriptors) {
        struct event_reading reading;

        if (descriptor->event != event)
            continue;
        count++;
        stopped += !descriptor_read(descriptor, &reading);
        enabled_ns += (double)reading.enabled_ns / (double)sharers;
        running_ns += (double)reading.running_ns;
    }
    return (enabled_ns ? MIN(running_ns / enabled_ns, 1) : 1) * (count ? 1 - stopped / count : 1);
}

/* Holds the events, and nothing that anyone could be waiting on, until `pipe_fd` ends. */
static _Noreturn void hold_events(const bool *is_event, int end_fd, int pipe_fd)
{
    char byte;

    for (int fd = 0; fd < end_fd; fd++)
        if (!is_event[fd] && fd != pipe_fd)
            close(fd);
    _exit(read(pipe_fd, &byte, sizeof byte) != 0);
}

/*
 * The last close of an event takes it off its threads, and for thousands on a busy host that takes
 * seconds. So a child does it, and the user need not wait. Returns the descriptor to close last.
 */
static int leave_last_close_to_child(const descriptor_array *descriptors)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;

    int end_fd = ends[1] + 1;

    array_each (descriptor, descriptors)
        end_fd = MAX(end_fd, descriptor->fd + 1);

    bool *is_event = memory_zeroed((size_t)end_fd, sizeof *is_event);

    array_each (descriptor, descriptors)
        if (descriptor->fd >= 0)
            is_event[descriptor->fd] = true;
    if (fork() == 0)
        hold_events(is_event, end_fd, ends[0]);
    free(is_event);
    close(ends[0]);
    return ends[1];
}

void descriptors_close(descriptor_array *descriptors)
{
    int child_fd =
        descriptors->count >= MANY_DESCRIPTORS ? leave_last_close_to_child(descriptors) : -1;

    array_each (descriptor, descriptors)
        close_fd(&descriptor->fd);
    close_fd(&child_fd);
    array_free(descriptors);
}
