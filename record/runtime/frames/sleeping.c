#include "record/runtime/frames/sleeping.h"

#include <sys/uio.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): an argument is a type. */
#define SCRATCH(name, type)                                                                        \
    static type *name(void)                                                                        \
    {                                                                                              \
        static _Thread_local type value;                                                           \
        return &value;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define BOUNDED(value, most) MIN((uint64_t)(value), (uint64_t)(most))
#define WALK_FUNCTION static
#define WALK_TABLE static const

static _Thread_local struct {
    struct sleeping_frames *all;
    pid_t tid;
} reading;

static int read_user(void *to, uint64_t size, uint64_t address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's address. */
    struct iovec here = {to, size}, there = {(void *)(uintptr_t)address, size};

    return process_vm_readv(reading.tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static int code_is_known(uint64_t code_hash)
{
    bool known = id_map_get(&reading.all->described, code_hash, 0);

    id_map_set(&reading.all->described, code_hash, 0, 1);
    return known;
}

#include "record/runtime/frames/walkers.h"

static void put_record(struct buffer *out, const struct record_origin *origin, const void *message,
                       size_t size)
{
    const uint64_t start[] = {0, 0, (uint64_t)origin->tid << 32 | origin->pid, origin->time_ns,
                              origin->cpu};
    struct perf_event_header header = {
        PERF_RECORD_SAMPLE, 0, (uint16_t)(sizeof header + sizeof start + sizeof(uint32_t) + size)};

    buffer_put(out, &header, sizeof header);
    buffer_put(out, start, sizeof start);
    buffer_put_u32(out, (uint32_t)size);
    buffer_put(out, message, size);
}

void sleeping_frames_read(struct sleeping_frames *all, const struct record_origin *thread,
                          uint64_t anchor, struct buffer *out)
{
    struct frames_message *frames = frames_message();
    int step;

    reading.all = all;
    reading.tid = (pid_t)thread->tid;
    if (!anchor || !walk_begin(frames, anchor))
        return;
    while ((step = walk_on()) == STEP_ON_WITH_CODE)
        put_record(&all->code, thread, &code_message()->kind, code_message_bytes(code_message()));
    if (frames->count)
        put_record(out, thread, &frames->kind, frames_message_finish(frames, step));
}
