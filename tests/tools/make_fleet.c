/*
 * make-fleet FOLDER [OPTIONS]: writes the rotated tapes of hosts that never were. All run one
 * service, whose stacks are as uneven as a real one's: the Nth hottest has 1/N of the first's
 * share.
 */
#include <errno.h>
#include <inttypes.h>

#include "format/support/hash.h"
#include "format/support/options.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "tests/unit/convert/made_tape.h"

#define USER_CODE UINT64_C(0x10000000)
#define KERNEL_CODE UINT64_C(0xffffffff81000000)
#define CHUNK_NS (850 * NS_PER_MS)
#define BOOTED_NS (1000 * NS_PER_S)
enum { FUNCTION_BYTES = 256, KERNEL_FUNCTIONS = 50, MAX_DEPTH = 24, SERVER = 100, CRON = 200 };
enum { NODES_PER_FUNCTION = 5, SLOW_FUNCTION = 1, SPIKE_FUNCTION = 2, RESERVED_FUNCTIONS = 3 };

struct plan {
    uint64_t hosts, first_host, files, file_ns, start_s, samples, stacks, hz, seed;
    uint64_t slow_host, spike_minute;
    bool waits, odd_names, leaves_open;
};

#define AT(member) offsetof(struct plan, member)

static const struct option_row rows[] = {
    {"hosts", 0, "N", option_number, AT(hosts), "they are called web1, web2..."},
    {"first-host", 0, "N", option_number, AT(first_host), "the number of the first"},
    {"files", 0, "N", option_number, AT(files), "for each host"},
    {"length", 0, "TIME", option_duration, AT(file_ns), "of each file"},
    {"start", 0, "SECONDS", option_number, AT(start_s), "since the epoch"},
    {"samples", 0, "N", option_number, AT(samples), "in each file, at even steps"},
    {"stacks", 0, "N", option_number, AT(stacks), "of the service"},
    {"hz", 0, "N", option_number, AT(hz), "gives a sample's weight"},
    {"seed", 0, "N", option_number, AT(seed), "for the samples"},
    {"slow-host", 0, "N", option_number, AT(slow_host),
     "it has version=2, and a fifth in `checksum`"},
    {"spike", 0, "N", option_number, AT(spike_minute),
     "in the Nth minute, `compact` doubles the load"},
    {"waits", 0, NULL, option_flag, AT(waits), "a thread also waits, for up to 3 minutes"},
    {"odd-names", 0, NULL, option_flag, AT(odd_names), "with quotes and bytes that are no text"},
    {"open", 0, NULL, option_flag, AT(leaves_open), "the last file is unfinished"},
};

static const struct {
    uint32_t pid, tid, percent;
    const char *name;
} threads[] = {
    {SERVER, 101, 20, "worker"}, {SERVER, 102, 20, "worker"}, {SERVER, 103, 20, "worker"},
    {SERVER, 104, 20, "worker"}, {SERVER, 105, 10, "io"},     {CRON, CRON, 8, "cron"},
    {0, 0, 2, "swapper"},
};

#define ODD "o'd\"d\\`\xff;--"

struct node {
    uint32_t caller, depth;
    uint64_t address;
    double rank; /* the sum of the shares up to this one */
};

struct maker {
    struct plan plan;
    ARRAY(struct node) nodes;
    struct buffer map;

    uint64_t host, random, kernel_slide;
    struct made_tape tape;
    struct buffer samples;
    uint64_t wakes_ns; /* the thread that waits; 0 while it runs */
};

static uint64_t below(struct maker *maker, uint64_t bound)
{
    return hash_pair(++maker->random, 0) % MAX(bound, 1);
}

static uint64_t user_address(uint64_t function, uint64_t offset)
{
    return USER_CODE + function * FUNCTION_BYTES + offset;
}

static void make_service(struct maker *maker)
{
    static const char *const reserved[RESERVED_FUNCTIONS] = {"main", "checksum", "compact"};
    uint64_t functions = maker->plan.stacks / NODES_PER_FUNCTION + 1;

    for (uint64_t i = 0; i < RESERVED_FUNCTIONS + functions; i++) {
        buffer_printf(&maker->map, "%" PRIx64 " %x ", user_address(i, 0), FUNCTION_BYTES);
        if (i < RESERVED_FUNCTIONS)
            buffer_printf(&maker->map, "%s\n", reserved[i]);
        else
            buffer_printf(&maker->map, "part%" PRIu64 "_step%" PRIu64 "%s\n", i % 7, i,
                          maker->plan.odd_names && i % 3 == 0 ? ODD : "");
    }
    array_push(&maker->nodes, (struct node){0, 1, user_address(0, 16)});
    for (uint64_t i = 1; i <= maker->plan.stacks; i++) {
        uint32_t caller = (uint32_t)(i - 1 - below(maker, i / 2 + 1) % i);

        while (maker->nodes.items[caller].depth == MAX_DEPTH)
            caller = (uint32_t)below(maker, i);
        array_push(&maker->nodes,
                   (struct node){caller, maker->nodes.items[caller].depth + 1,
                                 user_address(RESERVED_FUNCTIONS + below(maker, functions),
                                              16 + below(maker, 8) * 16),
                                 array_last(&maker->nodes)->rank +
                                     1 / (double)(maker->plan.stacks + 1 - i)});
    }
}

static void add_bundle(struct maker *maker)
{
    struct tape_bundle bundle = {0};
    uint32_t segment = maker->tape.segment;

    for (uint32_t pid = SERVER; pid <= CRON; pid += CRON - SERVER) {
        array_push(&bundle.files, (struct bundle_file){pid, BUNDLE_PERF_MAP, "/tmp/perf.map", 1,
                                                       .inode = pid, .pid = pid});
        array_push(&bundle.pieces, (struct bundle_piece){pid, 0, 1, maker->map});
    }
    for (uint64_t i = 0; i < KERNEL_FUNCTIONS; i++)
        array_push(&bundle.kernel_symbols,
                   (struct bundle_symbol){KERNEL_CODE + maker->kernel_slide + i * FUNCTION_BYTES,
                                          FUNCTION_BYTES, string_printf("sys_call%" PRIu64, i),
                                          ""});
    maker->tape.segment = 0;
    made_tape_bundle(&maker->tape, &bundle);
    maker->tape.segment = segment;
    array_each (symbol, &bundle.kernel_symbols)
        free(symbol->name);
    array_free(&bundle.kernel_symbols);
    array_free(&bundle.pieces);
    array_free(&bundle.files);
}

static void add_snapshot(struct maker *maker, uint32_t pid, uint64_t time_ns)
{
    struct tape_mapping code = {USER_CODE, USER_CODE, 0, "//anon"};
    char *name = pid == CRON ? (maker->plan.odd_names ? ODD : "cron") : "server";
    struct tape_process process = {pid,
                                   1,
                                   .before_ns = time_ns - 2,
                                   .after_ns = time_ns - 1,
                                   .name = name,
                                   .cgroup = pid == CRON ? "/system/cron" : "/system/web",
                                   .mappings = {&code, 1}};

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        if (threads[i].pid == pid)
            array_push(
                &process.threads,
                (struct tape_thread){threads[i].tid, pid == CRON ? name : (char *)threads[i].name});
    made_tape_reading(&maker->tape, &process);
    array_free(&process.threads);
}

/* `on_top` is a function that the stack calls, or 0. */
static void add_sample(struct maker *maker, struct record_origin origin, uint64_t on_top)
{
    double rank = (double)below(maker, GIB) / (double)GIB * array_last(&maker->nodes)->rank;
    uint32_t row =
        (uint32_t)first_index_where(i, maker->nodes.count - 1, maker->nodes.items[i].rank > rank);
    bool in_kernel = !origin.pid || (!on_top && row % 5 == 0);
    uint64_t chain[MAX_DEPTH + 2];
    size_t depth = 0;

    if (in_kernel)
        chain[depth++] =
            KERNEL_CODE + maker->kernel_slide + row / 5 % KERNEL_FUNCTIONS * FUNCTION_BYTES + 16;
    if (in_kernel && origin.pid)
        chain[depth++] = PERF_CONTEXT_USER;
    if (on_top)
        chain[depth++] = user_address(on_top, 16);
    for (uint32_t left = origin.pid ? maker->nodes.items[row].depth : 0; left; left--) {
        chain[depth++] = maker->nodes.items[row].address;
        row = maker->nodes.items[row].caller;
    }
    made_sample(&maker->samples, origin,
                in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, chain, depth,
                CALL_GRAPH_FP);
}

static void switch_waiter(struct maker *maker, uint64_t time_ns)
{
    struct record_origin origin = {MADE_OFF_CPU_ID, time_ns, CRON, CRON};

    if (maker->wakes_ns && maker->wakes_ns <= time_ns) {
        made_switch(&maker->samples, origin, 0);
        maker->wakes_ns = 0;
    } else if (!maker->wakes_ns) {
        add_sample(maker, origin, 0);
        made_switch(&maker->samples, origin,
                    PERF_RECORD_MISC_SWITCH_OUT |
                        (below(maker, 3) ? 0 : PERF_RECORD_MISC_SWITCH_OUT_PREEMPT));
        maker->wakes_ns = time_ns + below(maker, below(maker, 8) ? 2 * NS_PER_S : 180 * NS_PER_S);
    }
}

static void add_step(struct maker *maker, uint64_t time_ns)
{
    size_t thread = 0;

    for (uint64_t left = below(maker, 100); left >= threads[thread].percent; thread++)
        left -= threads[thread].percent;

    struct record_origin origin = {0, time_ns, threads[thread].pid, threads[thread].tid};
    bool is_slow = origin.pid && maker->host == maker->plan.slow_host && below(maker, 5) == 0;

    add_sample(maker, origin, is_slow ? SLOW_FUNCTION : 0);
    if ((time_ns - BOOTED_NS) / (60 * NS_PER_S) + 1 == maker->plan.spike_minute)
        add_sample(maker, (struct record_origin){0, time_ns, SERVER, threads[0].tid},
                   SPIKE_FUNCTION);
    if (maker->plan.waits)
        switch_waiter(maker, time_ns + 1);
}

static bool write_file(struct maker *maker, const char *folder, bool closes, struct error *err)
{
    struct made_tape *tape = &maker->tape;
    uint64_t start_ns = tape->header.segment_start_ns, chunk_ns = start_ns;
    time_t start_s = (time_t)(tape->header.realtime_ns / NS_PER_S);
    char stamp[32];

    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&start_s, &(struct tm){0}));

    char *path = string_printf("%s/data-web%" PRIu64 "-%s.zst", folder, maker->host, stamp);
    FILE *file = fopen(path, "w");

    free(path);
    if (!file)
        return fail_errno(err, errno, "cannot write in %s", folder);
    made_tape_header(tape);
    add_bundle(maker);
    add_snapshot(maker, SERVER, start_ns);
    add_snapshot(maker, CRON, start_ns);
    for (uint64_t i = 0; i < maker->plan.samples; i++) {
        uint64_t time_ns = start_ns + (2 * i + 1) * (maker->plan.file_ns / maker->plan.samples) / 2;

        if (time_ns - chunk_ns > CHUNK_NS) {
            made_tape_records(tape, TAPE_SAMPLES, &maker->samples);
            made_tape_flush(tape, file);
            chunk_ns = time_ns;
        }
        add_step(maker, time_ns);
    }
    made_tape_records(tape, TAPE_SAMPLES, &maker->samples);
    if (closes)
        made_tape_close(tape, start_ns + maker->plan.file_ns);
    made_tape_flush(tape, file);
    return fclose(file) == 0 || fail_errno(err, errno, "cannot write in %s", folder);
}

static bool write_host(struct maker *maker, const char *folder, struct error *err)
{
    const struct plan *plan = &maker->plan;
    struct tape_header *header = &maker->tape.header;
    bool ok = true;

    made_tape_init(&maker->tape, CALL_GRAPH_FP);
    if (plan->waits)
        made_tape_add_off_cpu(&maker->tape);
    maker->tape.id = maker->random = hash_pair(hash_pair(maker->host, plan->seed), plan->start_s);
    maker->kernel_slide = maker->host * 2 * MIB % GIB;
    maker->wakes_ns = 0;
    free(header->host);
    header->host = string_printf("web%" PRIu64 "%s", maker->host,
                                 plan->odd_names && maker->host == 2 ? ODD : "");
    header->kernel_text = KERNEL_CODE + maker->kernel_slide;
    header->start_ns = header->segment_start_ns = BOOTED_NS;
    header->realtime_ns = plan->start_s * NS_PER_S;
    header->events.items[0].period = NS_PER_S / plan->hz;
    array_push(&header->labels,
               string_printf("version=%d", maker->host == plan->slow_host ? 2 : 1));
    array_push(&header->labels, string_printf("zone=%s", maker->host % 2   ? "east"
                                                         : plan->odd_names ? ODD
                                                                           : "west"));
    for (uint64_t file = 1; ok && file <= plan->files; file++)
        ok = write_file(maker, folder, file < plan->files || !plan->leaves_open, err);
    made_tape_free(&maker->tape);
    return ok;
}

int main(int argc, char **argv)
{
    const struct command_line line = {"make-fleet", "Usage: make-fleet FOLDER [OPTIONS]\n", "",
                                      rows, COUNT_OF(rows)};
    struct maker maker = {{1, 1, 1, 600 * NS_PER_S, 1714564800, 6000, 200, 20, 1}};
    string_array operands = {0};
    struct error err = {0};
    bool ok = options_parse(&line, argc, argv, &maker.plan, &operands, &err) &&
              (operands.count == 1 || fail_usage(&err, "name one folder"));

    if (ok)
        make_service(&maker);
    for (uint64_t i = 0; ok && i < maker.plan.hosts; i++) {
        maker.host = maker.plan.first_host + i;
        ok = write_host(&maker, operands.items[0], &err);
    }
    array_free(&operands);
    array_free(&maker.nodes);
    buffer_free(&maker.map);
    buffer_free(&maker.samples);
    return ok ? 0 : console_fail(&(struct console){line.tool}, &err);
}
