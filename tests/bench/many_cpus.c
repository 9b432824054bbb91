/*
 * many_cpus flat|fp|dwarf: feeds the pump and the output from the simulated rings of 256 busy CPUs,
 * and prints how many such CPUs the pump's thread, and then the output's threads, could serve.
 */
#include <poll.h>
#include <stdio.h>

#include "format/support/hash.h"
#include "format/support/text.h"
#include "record/output/writer.h"
#include "record/pump/pump.h"
#include "tests/unit/record/simulated_rings.h"

enum {
    CPUS = 256,
    RATE_HZ = 999,
    PID = 100,
    FRAMES = 20,
    REGISTERS = 12,
    STACK_WORDS = 65000 / 8,
    USED_STACK_WORDS = 512,
    CHANGING_STACK_WORDS = 48,
    MAX_WORDS = 8192,
};

struct host {
    enum call_graph call_graph;
    struct simulated_ring samples[CPUS], side_band[CPUS];
    uint64_t stacks[CPUS][USED_STACK_WORDS];
    uint64_t draws, written;
};

/* Code addresses, stack addresses and small numbers, each from a few hundred. */
static uint64_t draw_word(struct host *host)
{
    static const uint64_t bases[] = {0x55d0c0de0000, 0x7ffc12340000, 0, 0};
    uint64_t random = hash_pair(++host->draws, 0);

    return bases[random % COUNT_OF(bases)] + (random >> 8) % 256 * 56;
}

static size_t put_stack(struct host *host, uint32_t cpu, uint64_t *words)
{
    uint64_t *at = words;

    *at++ = PERF_SAMPLE_REGS_ABI_64;
    for (int i = 0; i < REGISTERS; i++)
        *at++ = draw_word(host);
    *at++ = STACK_WORDS * sizeof *at;
    for (int i = 0; i < CHANGING_STACK_WORDS; i++)
        host->stacks[cpu][i] = draw_word(host);
    memcpy(at, host->stacks[cpu], sizeof host->stacks[cpu]);
    at += STACK_WORDS;
    *at++ = sizeof host->stacks[cpu];
    return (size_t)(at - words);
}

static void write_sample(struct host *host, uint32_t cpu)
{
    static uint64_t words[MAX_WORDS];
    struct record_origin origin = {.time_ns = now_ns(), PID, PID + cpu, cpu};
    size_t count = 1;

    words[count++] = SIMULATED_EVENT_ID;
    words[count++] = draw_word(host);
    words[count++] = task_word(origin.pid, origin.tid);
    words[count++] = origin.time_ns;
    words[count++] = cpu;
    if (host->call_graph == CALL_GRAPH_FP) {
        words[count++] = FRAMES;
        for (int i = 0; i < FRAMES; i++)
            words[count++] = i < 4 ? draw_word(host) : host->stacks[cpu][USED_STACK_WORDS - i];
    } else if (host->call_graph == CALL_GRAPH_DWARF) {
        count += put_stack(host, cpu, words + count);
    }
    words[0] = header_word(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, count * sizeof *words);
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

static struct tape_header header_for(enum call_graph call_graph)
{
    static const uint64_t more[] = {0, PERF_SAMPLE_CALLCHAIN,
                                    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
    struct tape_header header = {.call_graph = call_graph};
    struct tape_event *event = array_add(&header.events);

    event->sample_type = RECORD_SAMPLE_START | more[call_graph];
    event->sample_regs_user = (1 << REGISTERS) - 1;
    event->sample_id_all = true;
    array_push(&event->ids, SIMULATED_EVENT_ID);
    return header;
}

/* Returns the CPU time of the rounds alone. */
static uint64_t feed(struct host *host, struct pump *pump, struct writer *writer)
{
    int samples_a_round = host->call_graph == CALL_GRAPH_DWARF ? 15 : 100;
    uint64_t pump_ns = 0;

    for (int round = 0; round < 10; round++) {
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

static double cpus_served(const struct host *host, uint64_t cpu_time_ns)
{
    return (double)host->written * NS_PER_S / (double)cpu_time_ns / RATE_HZ;
}

int main(int argc, char **argv)
{
    static struct host host;
    const char *mode = argc > 1 ? argv[1] : "";
    struct console console = {"many_cpus"};
    struct error err = {0};
    struct tape_totals totals = {0};
    struct writer_summary summary;

    host.call_graph = same_string(mode, "dwarf") ? CALL_GRAPH_DWARF
                      : same_string(mode, "fp")  ? CALL_GRAPH_FP
                                                 : CALL_GRAPH_NONE;

    struct tape_header header = header_for(host.call_graph);
    struct writer *writer = writer_open(&(struct output_settings){"/dev/null"}, &console, &err);
    struct pid_filter *filter = pid_filter_new();
    struct pump *pump =
        pump_new(&header, filter, &totals, &(struct pump_hooks){writer, reserve, commit});

    pid_filter_add(filter, PID);
    for (int cpu = 0; cpu < CPUS; cpu++) {
        host.samples[cpu] =
            simulated_ring_new(host.call_graph == CALL_GRAPH_DWARF ? MIB : 512 * KIB);
        host.side_band[cpu] = simulated_ring_new(16 * KIB);
        pump_add_cpu(pump, host.samples[cpu].ring, host.side_band[cpu].ring);
        for (int i = 0; i < USED_STACK_WORDS; i++)
            host.stacks[cpu][i] = draw_word(&host);
    }
    if (!writer || !writer_start(writer, &header, &err))
        return console_fail(&console, &err);

    uint64_t pump_ns = feed(&host, pump, writer);

    writer_stop(writer, -1, false);
    if (!writer_finish(writer, &totals, &summary, &err))
        return console_fail(&console, &err);
    printf(
        "%.0f %.0f\n", cpus_served(&host, pump_ns),
        cpus_served(&host, clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID)));
    return summary.samples != host.written;
}
