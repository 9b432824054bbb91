#include "record/waits/open_waits.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "record/runtime/frames/sleeping.h"
#include "record/waits/made_sample.h"
#include "record/waits/sleepers.h"

enum stage { STARTED, LISTED, COPIED };

typedef ARRAY(struct open_wait) open_wait_array;

struct open_waits {
    atomic_int owners; /* a reader that is stuck outlives the recorder's interest */
    _Atomic enum stage stage;
    int listings[2];
    u32_array pids; /* to read from /proc, without a tracer */
    struct tape_event event;
    uint64_t event_id;
    open_wait_array listed; /* from LISTED on */
    struct buffer copied;   /* from COPIED on */

    /* These are the pump's. */
    struct buffer without_stacks;
    const struct buffer *records;
    size_t delivered_bytes;
};

static void read_listing(int fd, open_wait_array *listed)
{
    struct open_wait wait;

    for (size_t filled = 0; fd >= 0;) {
        ssize_t size = read(fd, (char *)&wait + filled, sizeof wait - filled);

        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (size <= 0)
            return;
        filled = (filled + (size_t)size) % sizeof wait;
        if (!filled)
            array_push(listed, wait);
    }
}

static void put_sample(struct buffer *out, const struct open_waits *waits,
                       const struct open_wait *wait, bool with_user_state)
{
    if (wait->frame_count || (with_user_state && wait->has_registers))
        made_sample_put(out, &waits->event, wait,
                        (struct bytes){(const uint8_t *)&wait->record, WAIT_RECORD_BYTES},
                        with_user_state);
}

/* A thread that ran meanwhile may have changed its stack, and has sampled its wait itself. */
static void keep_those_still_open(struct open_waits *waits, const u64_array *ends)
{
    open_wait_array later = {0};
    struct id_map still_open = {0};
    size_t start = 0, kept = 0;

    read_listing(waits->listings[1], &later);
    array_each (wait, &later)
        id_map_set(&still_open, wait->out_ns, wait->tid, 1);
    for (size_t i = 0; i < ends->count; start = ends->items[i++]) {
        const struct open_wait *wait = &waits->listed.items[i];

        if (ends->items[i] > start && id_map_get(&still_open, wait->out_ns, wait->tid)) {
            memmove(waits->copied.data + kept, waits->copied.data + start, ends->items[i] - start);
            kept += ends->items[i] - start;
        }
    }
    waits->copied.size = kept;
    id_map_free(&still_open);
    array_free(&later);
}

static void read_waits(struct open_waits *waits)
{
    struct sleeping_frames frames = {0};
    u64_array ends = {0};

    read_listing(waits->listings[0], &waits->listed);
    waits->stage = LISTED;
    array_each (wait, &waits->listed) {
        sleeping_frames_read(
            &frames, &(struct record_origin){0, wait->time_ns, wait->pid, wait->tid, wait->cpu},
            wait->frames_anchor, &waits->copied);
        put_sample(&waits->copied, waits, wait, true);
        array_push(&ends, waits->copied.size);
    }
    keep_those_still_open(waits, &ends);
    /* The descriptions of code come first, and are for all threads. */
    buffer_put(&frames.code, waits->copied.data, waits->copied.size);
    buffer_free(&waits->copied);
    waits->copied = frames.code;
    id_map_free(&frames.described);
    array_each (pid, &waits->pids)
        sleepers_put_samples(&waits->copied, &waits->event, *pid);
    array_free(&ends);
    waits->stage = COPIED;
}

static void *read_and_let_go(void *waits)
{
    read_waits(waits);
    open_waits_free(waits);
    return NULL;
}

struct open_waits *open_waits_start(const struct wait_tracer *tracer, const struct target *target,
                                    const struct tape_event *event)
{
    struct open_waits *waits = NEW(struct open_waits);
    pthread_t thread;

    waits->owners = 2;
    for (size_t i = 0; i < COUNT_OF(waits->listings); i++)
        waits->listings[i] = tracer ? wait_tracer_list_open_waits(tracer) : -1;
    if (!tracer)
        sleepers_list_processes(target, &waits->pids);
    waits->event = *event;
    waits->event_id = event->ids.items[0];
    waits->event.ids.items = &waits->event_id;
    if (pthread_create(&thread, NULL, read_and_let_go, waits) == 0) {
        pthread_detach(thread);
    } else {
        waits->owners = 1;
        read_waits(waits);
    }
    return waits;
}

void open_waits_free(struct open_waits *waits)
{
    if (!waits || --waits->owners)
        return;
    for (size_t i = 0; i < COUNT_OF(waits->listings); i++)
        close_fd(&waits->listings[i]);
    array_free(&waits->listed);
    array_free(&waits->pids);
    buffer_free(&waits->copied);
    buffer_free(&waits->without_stacks);
    free(waits);
}

bool open_waits_deliver(struct open_waits *waits, struct pump *pump, bool is_late)
{
    enum stage stage = waits->stage;

    if (!waits->records && stage == COPIED) {
        waits->records = &waits->copied;
    } else if (!waits->records) {
        if (!is_late)
            return false;
        for (size_t i = 0; stage == LISTED && i < waits->listed.count; i++)
            put_sample(&waits->without_stacks, waits, &waits->listed.items[i], false);
        waits->records = &waits->without_stacks;
    }

    struct cursor records = cursor_over(buffer_bytes(waits->records));
    struct kernel_record record;

    cursor_seek(&records, waits->delivered_bytes);
    while (kernel_record_next(&records, &record)) {
        if (!pump_put_sample(pump, &record))
            return false;
        waits->delivered_bytes = records.offset;
    }
    return true;
}
