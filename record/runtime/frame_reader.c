#include "record/runtime/frame_reader.h"

#ifdef HAVE_BPF
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "record/bpf/carried.h"
#include "record/pump/record_copy.h"

CARRY_BPF_OBJECT(frames_object_file, "record/runtime/frames/frames.bpf.o")

enum { FORMAT_LOST = 1 << 4 };

struct frame_reader {
    struct bpf_object *object;
    descriptor_array outputs;
};

struct frame_reader *frame_reader_load(struct error *err)
{
    struct frame_reader *reader = NEW(struct frame_reader);

    reader->object = carried_open(frames_object_file(), "frames", err);
    if (reader->object && carried_load(reader->object, err))
        return reader;
    frame_reader_free(reader);
    return NULL;
}

void frame_reader_free(struct frame_reader *reader)
{
    if (!reader)
        return;
    descriptors_close(&reader->outputs);
    bpf_object__close(reader->object);
    free(reader);
}

/* For an object that includes frames.bpf.h, or NULL. */
static bool give_output(const struct bpf_object *object, uint32_t cpu, int fd)
{
    return !object ||
           (bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "frame_outputs"), &cpu, &fd,
                                BPF_ANY) == 0 &&
            bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "frames_wanted_map"),
                                &(uint32_t){0}, &(uint32_t){1}, BPF_ANY) == 0);
}

static bool open_output(struct frame_reader *reader, const struct sampler *sampler,
                        const struct cpu_rings *rings, struct pump *pump, struct error *err)
{
    struct perf_event_attr attr = plan_dummy_event();
    uint64_t id;

    attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    attr.sample_period = 1;
    attr.sample_type = RECORD_SAMPLE_START | PERF_SAMPLE_RAW;
    attr.read_format = READING_FORMAT | (sampler->host.features.lost_count ? FORMAT_LOST : 0);

    int fd = perf_event_open(&attr, -1, (int)rings->cpu, 0);

    if (fd < 0)
        return fail_errno(err, errno, "cannot open an event for them on CPU %u", rings->cpu);
    array_push(&reader->outputs, (struct descriptor){.fd = fd, .cpu = rings->cpu});
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0 ||
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->samples.fd) < 0 ||
        !give_output(reader->object, rings->cpu, fd) ||
        !give_output(wait_tracer_object(sampler->wait_tracer), rings->cpu, fd))
        return fail_errno(err, errno, "cannot send them to CPU %u's ring", rings->cpu);
    pump_take_frames_from(pump, id);
    return true;
}

static bool has_new_events(const struct sampler *sampler, uint32_t cpu)
{
    array_each (descriptor, &sampler->attachment.descriptors)
        if (descriptor->cpu == cpu && !descriptor->connected)
            return true;
    return false;
}

/* A tracepoint or a probe takes only a program that would run for all of its users on the host. */
static bool takes_program(const struct tape_event *event)
{
    return event->role == EVENT_SAMPLING && event->type != PERF_TYPE_TRACEPOINT;
}

bool frame_reader_attach(struct frame_reader *reader, const struct sampler *sampler,
                         struct pump *pump, struct error *err)
{
    int program = bpf_program__fd(bpf_object__next_program(reader->object, NULL));

    array_each (cpu, &sampler->cpus)
        if (has_new_events(sampler, cpu->rings.cpu) &&
            !open_output(reader, sampler, &cpu->rings, pump, err))
            return false;
    array_each (descriptor, &sampler->attachment.descriptors) {
        const struct tape_event *event = &sampler->header->events.items[descriptor->event];

        if (!descriptor->connected && takes_program(event) &&
            ioctl(descriptor->fd, PERF_EVENT_IOC_SET_BPF, program) < 0 && errno != EINVAL)
            return fail_errno(err, errno, "cannot run a BPF program on %s", event->name);
    }
    return true;
}

uint64_t frame_reader_read_lost(const struct frame_reader *reader)
{
    uint64_t lost = 0;

    array_each (output, &reader->outputs) {
        struct event_reading reading;

        descriptor_read(output, &reading);
        lost += reading.lost;
    }
    return lost;
}
#else
struct frame_reader *frame_reader_load(struct error *err)
{
    error_set(err, 0, false, REC_NAME " was built without libbpf");
    return NULL;
}

void frame_reader_free(struct frame_reader *reader UNUSED)
{
}

bool frame_reader_attach(struct frame_reader *reader UNUSED, const struct sampler *sampler UNUSED,
                         struct pump *pump UNUSED, struct error *err UNUSED)
{
    return true;
}

uint64_t frame_reader_read_lost(const struct frame_reader *reader UNUSED)
{
    return 0;
}
#endif
