/*
 * many_cpus TAPE [masked]: plays the tape's samples into the simulated rings of 256 busy CPUs.
 * Prints how many such CPUs one core could serve as the pump, as the output thread, and as a
 * packer. With "masked", the pump masks the samples, which should be those of an unmasked tape.
 */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>

#include "format/chunk.h"
#include "format/sample_delta.h"
#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/task_delta.h"
#include "record/output/writer.h"
#include "record/pump/pump.h"
#include "tests/unit/record/simulated_rings.h"

enum { CPUS = 256, RATE_HZ = 999, PID = 100, ROUNDS = 12, RING_BYTES = 2 << 20 };

struct host {
    struct tape_header header;
    ARRAY(struct kernel_record) recorded;
    struct address_spaces *spaces; /* one process, with the code of all recorded ones */
    struct simulated_ring samples[CPUS], side_band[CPUS];
    size_t next[CPUS]; /* each plays its own stretch of the recording */
    uint64_t written;
};

static void keep_samples(struct host *host, struct bytes payload)
{
    struct sample_decoder *decoder = sample_decoder_new();
    struct cursor records = cursor_over(payload);

    for (struct kernel_record record; sample_decoder_next(decoder, &records, &record);) {
        if (record.type != PERF_RECORD_SAMPLE)
            continue;
        record.body.data = memory_copy(record.body.data, record.body.size);
        array_push(&host->recorded, record);
    }
    sample_decoder_free(decoder);
}

static void keep_code_ranges(struct host *host, struct bytes payload)
{
    struct cursor records = cursor_over(payload);
    struct task_decoder decoder = {0};
    struct kernel_mmap map;

    for (struct kernel_record record; task_decoder_next(&decoder, &records, &record);)
        if (record.type == PERF_RECORD_MMAP2 && kernel_mmap_parse(&record, &map))
            address_spaces_allow(host->spaces, PID, 0, map.mapping.start, map.mapping.size);
}

static bool read_tape(struct host *host, const char *path, struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct chunk_index index = {0};
    size_t budget_bytes = SIZE_MAX;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = chunk_index_read(fd, &index, err);

    array_each (chunk, &index.chunks) {
        struct bytes payload;

        ok = ok && chunk_unpack(unpacker, fd, chunk, &payload, err);
        if (ok && chunk->header.kind == TAPE_SAMPLES)
            keep_samples(host, payload);
        else if (ok && chunk->header.kind == TAPE_SIDE_BAND)
            keep_code_ranges(host, payload);
        else if (ok && !chunk->offset)
            ok = wire_decode(&tape_header_schema, payload, &host->header, &budget_bytes, err);
    }
    chunk_index_free(&index);
    chunk_unpacker_free(unpacker);
    close_fd(&fd);
    host->header.start_ns = 0;
    return ok && ((host->recorded.count && host->header.events.count) ||
                  fail(err, "%s has no samples", path));
}

/* Gives a stack copy back the unused tail that it had in the ring. Returns the body's size. */
static size_t restore(const struct tape_event *event, const struct kernel_record *record,
                      uint8_t *body)
{
    struct kernel_sample sample;

    if (!kernel_sample_parse(event, record, &sample) || !sample.stack.data) {
        memcpy(body, record->body.data, record->body.size);
        return record->body.size;
    }

    size_t offset = (size_t)(sample.stack.data - record->body.data);
    size_t front = offset + stack_copy_room(sample.stack), back = record->body.size - front;
    uint64_t room = MIN(event->sample_stack_user, RECORD_MAX_BYTES - 8 - offset - back) / 8 * 8;

    memcpy(body, record->body.data, front);
    memcpy(body + offset + room, record->body.data + front, back);
    memcpy(body + offset - sizeof room, &room, sizeof room);
    return offset + room + back;
}

static void write_sample(struct host *host, uint32_t cpu)
{
    static uint64_t words[RECORD_MAX_BYTES / 8];
    size_t number = host->next[cpu]++;
    const struct kernel_record *record = &host->recorded.items[number % host->recorded.count];
    size_t size = restore(array_last(&host->header.events), record, (uint8_t *)(words + 1));
    struct record_origin origin = {.time_ns =
                                       number * NS_PER_S / RATE_HZ + hash_pair(number, cpu) % 2000,
                                   PID,
                                   PID + cpu,
                                   cpu};

    words[0] = header_word(PERF_RECORD_SAMPLE, record->misc, sizeof *words + size);
    words[3] = task_word(origin.pid, origin.tid);
    words[4] = origin.time_ns;
    words[5] = cpu;
    simulated_ring_write(&host->samples[cpu], words, origin);
    host->written++;
}

static void *reserve(void *writer, enum tape_kind kind, size_t size)
{
    return writer_reserve(writer, kind, size);
}

static void commit(void *writer, enum tape_kind kind, const struct kernel_record *record UNUSED,
                   const struct record_origin *origin, const struct tape_event *event UNUSED)
{
    writer_commit(writer, kind, origin->time_ns);
}

/* A round has as many samples as when rec wakes. Returns the CPU time of the rounds alone. */
static uint64_t feed(struct host *host, struct pump *pump, struct writer *writer)
{
    int samples_a_round = host->header.call_graph == CALL_GRAPH_DWARF ? 31 : 250;
    uint64_t pump_ns = 0;

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < samples_a_round * CPUS; i++)
            write_sample(host, (uint32_t)i % CPUS);
        pump_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
        while (pump_round(pump).blocked) {
            poll(&(struct pollfd){writer_event_fd(writer), POLLIN}, 1, 100);
            writer_poll(writer);
        }
        pump_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    return pump_ns;
}

/* Of the threads that are alive. */
static uint64_t threads_cpu_time_ns(void)
{
    struct buffer text = {0};
    glob_t found = {0};
    uint64_t sum_ns = 0;

    glob("/proc/self/task/*/schedstat", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++, text.size = 0)
        if (read_file_at(AT_FDCWD, found.gl_pathv[i], KIB, &text))
            sum_ns += strtoull(buffer_string(&text), NULL, 10);
    globfree(&found);
    buffer_free(&text);
    return sum_ns;
}

static double cpus_served(const struct host *host, uint64_t cpu_time_ns)
{
    return (double)host->written * NS_PER_S / (double)cpu_time_ns / RATE_HZ;
}

/* The output thread has ended, and the packers have not. It packs too, until it falls behind. */
static void print_result(const struct host *host, uint64_t pump_ns)
{
    uint64_t own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), alive_ns = threads_cpu_time_ns();
    uint64_t all_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

    printf("%.0f %.0f %.0f\n", cpus_served(host, pump_ns), cpus_served(host, all_ns - alive_ns),
           cpus_served(host, all_ns - own_ns));
}

int main(int argc, char **argv)
{
    static struct host host;
    struct console console = {"many_cpus"};
    struct error err = {0};
    struct tape_totals totals = {0};
    struct writer_summary summary;
    struct writer *writer = writer_open(&(struct output_settings){"/dev/null"}, &console, &err);

    host.spaces = address_spaces_new();
    if (!writer || !read_tape(&host, argc > 1 ? argv[1] : "data.zst", &err))
        return console_fail(&console, &err);
    array_last(&host.header.events)->masked = argc > 2;
    if (!writer_start(writer, &host.header, &err))
        return console_fail(&console, &err);

    struct pid_filter *filter = pid_filter_new();
    struct pump *pump = pump_new(&host.header, filter, host.spaces, &totals,
                                 &(struct pump_hooks){writer, reserve, commit});

    pid_filter_add(filter, PID);
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        host.samples[cpu] = simulated_ring_new(
            host.header.call_graph == CALL_GRAPH_DWARF ? RING_BYTES : RING_BYTES / 4);
        host.side_band[cpu] = simulated_ring_new(16 * KIB);
        /* Far from its neighbours', or a chunk would repeat itself. */
        host.next[cpu] = cpu * host.recorded.count * 100 / 262;
        pump_add_cpu(pump, host.samples[cpu].ring, host.side_band[cpu].ring);
    }

    uint64_t pump_ns = feed(&host, pump, writer);

    writer_stop(writer, -1, false);
    if (!writer_finish(writer, &totals, &summary, &err))
        return console_fail(&console, &err);
    print_result(&host, pump_ns);
    return summary.samples != host.written;
}
