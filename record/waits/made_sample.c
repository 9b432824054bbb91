#include "record/waits/made_sample.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"

enum { MAX_USER_FRAMES = 127, TAIL_BYTES = 3 * sizeof(uint64_t) };

/* `number` is that of a bit in sample_regs_user. */
static uint64_t register_value(const struct open_wait *wait, unsigned number)
{
#if defined(__x86_64__)
    static const uint8_t words[] = {10, 5,  11, 12, 13, 14, 4, 19, 16, 18, 17, 20,
                                    20, 20, 20, 20, 9,  8,  7, 6,  3,  2,  1,  0};

    return number < COUNT_OF(words) ? wait->registers[words[number]] : 0;
#else
    return number <= REGISTER_INSTRUCTION ? wait->registers[number] : 0;
#endif
}

static size_t read_memory(int fd, void *data, size_t size, uint64_t address)
{
    ssize_t count = fd < 0 || address > INT64_MAX ? -1 : pread(fd, data, size, (off_t)address);

    return count < 0 ? 0 : (size_t)count;
}

static void put_user_chain(struct buffer *out, const struct open_wait *wait, int memory_fd)
{
    uint64_t frame = wait->is_32_bit ? 0 : wait->registers[REGISTER_FRAME], link[2];

    buffer_put_u64(out, PERF_CONTEXT_USER);
    buffer_put_u64(out, wait->registers[REGISTER_INSTRUCTION]);
    for (size_t depth = 0; depth < MAX_USER_FRAMES && frame > 1 &&
                           read_memory(memory_fd, link, sizeof link, frame) == sizeof link;
         depth++) {
        buffer_put_u64(out, link[1]);
        frame = link[0] == frame ? 0 : link[0];
    }
}

static void put_chain(struct buffer *out, const struct tape_event *event,
                      const struct open_wait *wait, int memory_fd)
{
    size_t start = out->size, frame_count = MIN(wait->frame_count, OPEN_WAIT_MAX_FRAMES);

    buffer_put_u64(out, 0);
    if (frame_count) {
        buffer_put_u64(out, PERF_CONTEXT_KERNEL);
        buffer_put(out, wait->frames, frame_count * sizeof *wait->frames);
    }
    if (memory_fd >= 0 && event->masked)
        put_user_chain(out, wait, memory_fd);

    uint64_t count = (out->size - start) / sizeof count - 1;

    memcpy(out->data + start, &count, sizeof count);
}

static void put_raw(struct buffer *out, struct bytes raw)
{
    size_t padding = (0 - sizeof(uint32_t) - raw.size) % sizeof(uint64_t);

    buffer_put_u32(out, (uint32_t)(raw.size + padding));
    buffer_put(out, raw.data, raw.size);
    buffer_put(out, &(uint64_t){0}, padding);
}

static void put_registers(struct buffer *out, const struct tape_event *event,
                          const struct open_wait *wait, bool are_known)
{
    uint64_t abi = wait->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;

    buffer_put_u64(out, are_known ? abi : PERF_SAMPLE_REGS_ABI_NONE);
    for (uint64_t bits = are_known ? event->sample_regs_user : 0; bits; bits &= bits - 1)
        buffer_put_u64(out, register_value(wait, (unsigned)__builtin_ctzll(bits)));
}

static void put_stack(struct buffer *out, size_t max_bytes, const struct open_wait *wait,
                      int memory_fd)
{
    size_t wanted = MIN(max_bytes, wait->stack_bytes ? wait->stack_bytes + 7 : max_bytes) / 8 * 8;
    uint8_t *room = buffer_room(out, sizeof(uint64_t) + wanted);
    uint64_t size =
        read_memory(memory_fd, room + sizeof size, wanted, wait->registers[REGISTER_STACK]) / 8 * 8;

    memcpy(room, &size, sizeof size);
    out->size += sizeof size + size;
    if (size)
        buffer_put_u64(out, size);
}

static int open_memory(const struct open_wait *wait)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%u/task/%u/mem", wait->pid, wait->tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void made_sample_put(struct buffer *out, const struct tape_event *event,
                     const struct open_wait *wait, struct bytes raw, bool with_user_state)
{
    uint64_t type = event->sample_type;
    bool wants_user_state = with_user_state && wait->has_registers &&
                            (type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER));
    int memory_fd = wants_user_state ? open_memory(wait) : -1;
    struct perf_event_header header = {
        PERF_RECORD_SAMPLE, wait->frame_count ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER};
    size_t start = out->size;

    buffer_put(out, &header, sizeof header);
    buffer_put_u64(out, event->ids.items[0]);
    buffer_put_u64(out,
                   wait->frame_count ? wait->frames[0] : wait->registers[REGISTER_INSTRUCTION]);
    buffer_put_u32(out, wait->pid);
    buffer_put_u32(out, wait->tid);

    size_t time_offset = out->size;

    buffer_put_u64(out, 0);
    buffer_put_u64(out, wait->cpu);
    if (type & PERF_SAMPLE_CALLCHAIN)
        put_chain(out, event, wait, memory_fd);
    put_raw(out, raw);
    if (type & PERF_SAMPLE_REGS_USER)
        put_registers(out, event, wait, memory_fd >= 0);
    if (type & PERF_SAMPLE_STACK_USER)
        put_stack(out, MIN(event->sample_stack_user, UINT16_MAX - TAIL_BYTES - (out->size - start)),
                  wait, memory_fd);
    if (type & PERF_SAMPLE_CGROUP)
        buffer_put_u64(out, 0);
    memcpy(out->data + time_offset, &(uint64_t){wait->time_ns ?: now_ns()}, sizeof(uint64_t));
    header.size = (uint16_t)(out->size - start);
    memcpy(out->data + start, &header, sizeof header);
    close_fd(&memory_fd);
}
