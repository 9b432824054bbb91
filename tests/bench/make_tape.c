/*
 * make-tape CPUS PROCESSES MAPPINGS SAMPLES: writes the tape of a busy host to standard output.
 * Processes fork from one parent, call exec, map MAPPINGS libraries each, and are then sampled.
 */
#include "format/support/units.h"
#include "tests/unit/convert/made_tape.h"

enum { LIBRARIES = 500, FUNCTIONS = 200, MAPPING_BYTES = 1 << 20, CHUNK_BYTES = 1 << 20 };
enum { PIDS = 30000, FIRST_PID = 1000, BASE = 1 << 28 };

struct host {
    struct made_tape tape;
    struct buffer side_band, samples;
    uint64_t cpus, mappings, now_ns, random;
};

static uint64_t below(struct host *host, uint64_t bound)
{
    host->random = host->random * 6364136223846793005 + 1442695040888963407;
    return (host->random >> 33) % bound;
}

static struct record_origin next_origin(struct host *host, uint64_t process)
{
    uint32_t pid = (uint32_t)(FIRST_PID + process % PIDS);

    host->now_ns += 1 + below(host, 2 * NS_PER_MS / host->cpus);
    return (struct record_origin){0, host->now_ns, pid, pid, (uint32_t)below(host, host->cpus)};
}

static void flush(struct host *host, size_t above_bytes)
{
    if (host->side_band.size + host->samples.size < above_bytes)
        return;
    made_tape_records(&host->tape, TAPE_SIDE_BAND, &host->side_band);
    made_tape_records(&host->tape, TAPE_SAMPLES, &host->samples);
    made_tape_flush(&host->tape, stdout);
}

static void start_process(struct host *host, uint64_t process)
{
    made_fork(&host->side_band, next_origin(host, process), 1, 1);
    made_comm(&host->side_band, next_origin(host, process), "worker", true);
    for (uint64_t i = 0; i < host->mappings; i++) {
        char path[64];

        snprintf(path, sizeof path, "/nowhere/lib%u.so", (unsigned)below(host, LIBRARIES));

        struct tape_mapping mapping =
            made_mapping(path, BASE + i * MAPPING_BYTES, MAPPING_BYTES, 0);

        made_mmap(&host->side_band, next_origin(host, process), &mapping);
        flush(host, CHUNK_BYTES);
    }
}

int main(int argc, char **argv)
{
    uint64_t numbers[4];
    struct error err;

    for (int i = 0; i < 4; i++)
        if (argc != 5 || !parse_number(argv[i + 1], &numbers[i], &err) || !numbers[i])
            return EXIT_USAGE;

    struct host host = {.cpus = numbers[0], .mappings = numbers[2], .now_ns = 1};
    uint64_t processes = numbers[1], samples = numbers[3];

    made_tape_init(&host.tape, CALL_GRAPH_NONE);
    made_tape_header(&host.tape);
    for (uint64_t started = 1; started <= processes; started++) {
        start_process(&host, started - 1);
        /* As many processes run at once as there are CPUs. */
        for (uint64_t i = 0; i < samples / processes; i++) {
            uint64_t process = started - 1 - below(&host, MIN(started, host.cpus));
            uint64_t address =
                BASE + below(&host, host.mappings) * MAPPING_BYTES + below(&host, FUNCTIONS) * 64;

            made_sample(&host.samples, next_origin(&host, process), PERF_RECORD_MISC_USER, &address,
                        1, CALL_GRAPH_NONE);
            flush(&host, CHUNK_BYTES);
        }
    }
    flush(&host, 0);
    made_tape_close(&host.tape, host.now_ns);
    made_tape_flush(&host.tape, stdout);
    made_tape_free(&host.tape);
    buffer_free(&host.side_band);
    buffer_free(&host.samples);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
