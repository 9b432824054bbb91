#include "record/recorder.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include "record/host/host.h"
#include "record/relay.h"
#include "record/waits/open_waits.h"
#include "record/watch.h"

/* Without other cause, the pump wakes this often: twice between the writer's deadlines. */
#define TICK_NS (285 * NS_PER_MS)
#define CGROUP_TICK_NS (100 * NS_PER_MS) /* only its samples betray a process that moves in */
#define SHORT_TICK_NS (10 * NS_PER_MS)
/* The rings fill while a round waits for the table of processes. */
#define TABLE_TICK_NS NS_PER_MS
#define CPU_CHECK_NS (500 * NS_PER_MS)
/* How long a snapshot may hold up a cut or the end, since reading /proc can hang. */
#define SNAPSHOT_PATIENCE_NS (10 * NS_PER_S)
#define SNAPSHOT_PATIENCE_AFTER_SIGNAL_NS (200 * NS_PER_MS)
#define CPU_TIME_PATIENCE_NS (800 * NS_PER_MS)
#define OPEN_WAITS_PATIENCE_NS NS_PER_S

/* Starting and ending threads flat out, one CPU writes a byte of side-band in about this time. */
enum { SIDE_BAND_NS_PER_BYTE = 80, PUMP_NICENESS = -10 };

/* A segment's end that is under way. */
struct cut {
    uint64_t began_ns; /* 0 if there is none */
    uint64_t snapshot; /* its number; 0 once it is whole */
    bool awaits_bundle;
};

struct recorder {
    const struct settings *settings;
    struct target *target;
    const struct signals *signals;
    struct writer *writer;
    struct recording_summary recording;
    struct sampler sampler;
    struct relay relay;
    struct watch watch;
    struct pump_outcome outcome; /* of the last round */
    uint64_t round_ns, cpus_checked_ns, target_checked_ns;
    struct cut cut;
    struct open_waits *open_waits; /* while they are read for a cut or the end */
    uint64_t open_waits_due_ns;
    uint64_t stop_ns, last_snapshot;
};

static void describe_recording(struct tape_header *header, const struct settings *settings,
                               const struct target *target)
{
    host_stamp_segment(header);
    host_describe(header);
    header->target_kind = target->kind;
    header->target = string_copy(target->name);
    header->call_graph = settings->sampling.call_graph;
    array_each (argument, &settings->arguments)
        array_push(&header->arguments, string_copy(*argument));
    array_each (label, &settings->labels)
        array_push(&header->labels, string_copy(*label));
}

static void watch_rings(struct recorder *recorder)
{
    const struct sampler *sampler = &recorder->sampler;
    const int fds[WATCH_COUNT] = {
        [WATCH_STOP] = recorder->signals->stop_fd,
        [WATCH_REQUEST] = recorder->signals->request_fd,
        [WATCH_TARGET] = recorder->target->end_fd,
        [WATCH_WRITER] = writer_event_fd(recorder->writer),
        [WATCH_SNAPSHOTTER] = snapshotter_event_fd(recorder->relay.snapshotter),
    };

    for (size_t i = recorder->watch.cpu_count; i < sampler->cpus.count; i++) {
        const struct cpu_rings *rings = &sampler->cpus.items[i].rings;

        pump_add_cpu(recorder->relay.pump, rings->samples.ring, rings->side_band.ring);
    }
    watch_set(&recorder->watch, fds, sampler);
}

static bool start_sampling(struct recorder *recorder, struct error *err)
{
    const struct settings *settings = recorder->settings;
    struct tape_header *header = &recorder->recording.header;
    struct target *target = recorder->target;
    struct snapshot_settings snapshots = {.window_ns = settings->output.keep_last_ns};

    describe_recording(header, settings, target);
    if (!sampler_open(&recorder->sampler, &settings->sampling, target, header, err) ||
        !sampler_connect(&recorder->sampler, TAPE_SIDE_BAND, err) ||
        !relay_open(&recorder->relay, target, header, &recorder->recording.totals, recorder->writer,
                    snapshots, err))
        return false;
    if (settings->bundle.all_runtimes)
        recorder->relay.runtimes =
            runtime_session_open(target, &settings->target.command, &settings->console);
    runtime_session_attach(recorder->relay.runtimes, &recorder->sampler, recorder->relay.pump);
    host_stamp_segment(header);
    header->start_ns = header->segment_start_ns;
    return sampler_connect(&recorder->sampler, TAPE_SAMPLES, err) &&
           sampler_start_programs(&recorder->sampler, err);
}

static bool start_tape(struct recorder *recorder, struct error *err)
{
    const struct settings *settings = recorder->settings;

    /* A child may have been born between the listing of the target and the start. */
    snapshotter_ask_for_snapshot(recorder->relay.snapshotter, recorder->target->kind == TARGET_PIDS
                                                                  ? SNAPSHOT_AFTER_GAP
                                                                  : SNAPSHOT_DUE);
    if (!writer_start(recorder->writer, &recorder->recording.header, err))
        return false;

    struct bundle_settings bundle = settings->bundle;

    bundle.target_is_command = recorder->target->kind == TARGET_COMMAND;
    bundle.launched = runtime_session_launched(recorder->relay.runtimes);
    recorder->relay.bundle =
        bundle_manager_start(&bundle, recorder->writer, &settings->console, err);
    return recorder->relay.bundle != NULL;
}

static void ask_for_open_waits(struct recorder *recorder)
{
    const struct sampler *sampler = &recorder->sampler;

    if (!sampler->plan.open_waits_event)
        return;
    open_waits_free(recorder->open_waits);
    recorder->open_waits =
        open_waits_start(sampler->wait_tracer, recorder->target,
                         &sampler->header->events.items[sampler->plan.open_waits_event]);
    recorder->open_waits_due_ns = now_ns() + OPEN_WAITS_PATIENCE_NS;
}

struct recorder *recorder_start(const struct settings *settings, struct target *target,
                                const struct signals *signals, struct writer *writer,
                                struct error *err)
{
    struct recorder *recorder = NEW(struct recorder);

    *recorder = (struct recorder){settings, target, signals, writer};
    if (!start_sampling(recorder, err) ||
        (target->command.pid && !command_release(&target->command, err)) ||
        !start_tape(recorder, err)) {
        recorder_free(recorder);
        return NULL;
    }
    watch_rings(recorder);
    /* Without a tracer, a wait that is under way now gets no sample when it ends. */
    if (!recorder->sampler.wait_tracer)
        ask_for_open_waits(recorder);
    recorder->cpus_checked_ns = recorder->recording.header.start_ns;
    /* For this thread alone, if it is allowed, and unless the user chose a niceness. */
    if (getpriority(PRIO_PROCESS, 0) == 0)
        setpriority(PRIO_PROCESS, 0, PUMP_NICENESS);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    open_waits_free(recorder->open_waits);
    relay_close(&recorder->relay);
    runtime_session_free(recorder->relay.runtimes);
    sampler_close(&recorder->sampler);
    wire_free(&tape_header_schema, &recorder->recording.header);
    wire_free(&tape_totals_schema, &recorder->recording.totals);
    watch_free(&recorder->watch);
    free(recorder);
}

const struct recording_summary *recorder_summary(const struct recorder *recorder)
{
    return &recorder->recording;
}

const struct sampler *recorder_sampler(const struct recorder *recorder)
{
    return &recorder->sampler;
}

static uint64_t end_ns(const struct recorder *recorder)
{
    uint64_t start_ns = recorder->recording.header.start_ns;
    uint64_t duration_ns = recorder->settings->duration_ns;

    return duration_ns ? start_ns + MIN(duration_ns, UINT64_MAX - start_ns) : UINT64_MAX;
}

/*
 * Side-band wakes the pump at once, so that the bundle finds files while they exist. While more
 * keeps coming the pump lets it gather instead, since a wake-up costs more than a thousand records:
 * briefly if the target is mapping files, and else for as long as the rings can take it.
 */
static uint64_t side_band_rest_ns(const struct recorder *recorder)
{
    uint64_t rest_ns = recorder->sampler.sizes.side_band_bytes * SIDE_BAND_NS_PER_BYTE;

    if (!recorder->outcome.had_side_band)
        return 0;
    rest_ns = MIN(rest_ns, CGROUP_TICK_NS);
    if (recorder->outcome.side_band_busy)
        return rest_ns / 32;
    return recorder->relay.last_mapping_ns + TICK_NS > recorder->round_ns ? rest_ns / 4 : rest_ns;
}

static uint64_t tick_ns(const struct recorder *recorder)
{
    if (recorder->relay.scan)
        return TABLE_TICK_NS;
    if (recorder->cut.began_ns)
        return SHORT_TICK_NS;
    return recorder->target->kind == TARGET_CGROUP ? CGROUP_TICK_NS : TICK_NS;
}

static void wait_for_work(struct recorder *recorder)
{
    uint64_t rest_ns = side_band_rest_ns(recorder), pause_ns = tick_ns(recorder);
    uint64_t due_ns = MIN(writer_deadline_ns(recorder->writer), end_ns(recorder));

    if (rest_ns && !recorder->outcome.blocked)
        pause_ns = MIN(pause_ns, rest_ns);
    watch_wait(&recorder->watch, MIN(recorder->round_ns + pause_ns, due_ns), !rest_ns);
}

static void pump_once(struct recorder *recorder)
{
    recorder->round_ns = now_ns();
    recorder->outcome = relay_round(&recorder->relay);
    if (runtime_session_take_notes(recorder->relay.runtimes, &recorder->recording.header.notes))
        writer_header(recorder->writer, &recorder->recording.header);
}

static const struct tape_totals *current_totals(struct recorder *recorder)
{
    struct recording_summary *recording = &recorder->recording;
    struct tape_totals *totals = &recording->totals;
    /* The samples' ring then holds switches too. */
    bool off_cpu = recorder->settings->sampling.off_cpu && !recorder->sampler.wait_tracer;

    totals->time_ns = now_ns();
    totals->lost_is_upper_bound = totals->samples_lost && (recorder->relay.filter || off_cpu);
    return totals;
}

static void follow_cpus(struct recorder *recorder)
{
    struct recording_summary *recording = &recorder->recording;
    struct sampler *sampler = &recorder->sampler;
    struct error err = {0};
    u32_array added = {0};
    bool ok = sampler_follow_cpus(sampler, &added, &err);

    if (added.count) {
        writer_header(recorder->writer, &recording->header);
        pump_learn_ids(recorder->relay.pump);
        watch_rings(recorder);
        runtime_session_attach(recorder->relay.runtimes, sampler, recorder->relay.pump);
        ok &= sampler_connect(sampler, TAPE_SIDE_BAND, &err) &&
              sampler_connect(sampler, TAPE_SAMPLES, &err);
        pump_note_gap(recorder->relay.pump, recorder->cpus_checked_ns);
        snapshotter_ask_for_snapshot(recorder->relay.snapshotter, SNAPSHOT_AFTER_GAP);
    }
    array_each (cpu, &added)
        console_note(&recorder->settings->console, "CPU %u came online.", *cpu);
    if (!ok)
        array_push(&recording->totals.notes,
                   string_printf("a CPU that came online is not recorded: %s.", err.cause));
    recorder->cpus_checked_ns = recorder->round_ns;
    array_free(&added);
}

/* True once there are none left to write. */
static bool write_open_waits(struct recorder *recorder)
{
    if (recorder->open_waits && !open_waits_deliver(recorder->open_waits, recorder->relay.pump,
                                                    now_ns() >= recorder->open_waits_due_ns))
        return false;
    open_waits_free(recorder->open_waits);
    recorder->open_waits = NULL;
    return true;
}

static void begin_cut(struct recorder *recorder)
{
    relay_write_entries(&recorder->relay);
    recorder->relay.holds_entries = true;
    recorder->cut.began_ns = now_ns();
    recorder->cut.snapshot = relay_ask_for_snapshot(&recorder->relay, SNAPSHOT_DUE);
}

static void continue_cut(struct recorder *recorder)
{
    struct relay *relay = &recorder->relay;
    struct tape_totals *totals = &recorder->recording.totals;
    struct cut *cut = &recorder->cut;

    if (cut->snapshot) {
        if (relay->snapshots.done < cut->snapshot &&
            now_ns() < cut->began_ns + SNAPSHOT_PATIENCE_NS)
            return;
        cut->snapshot = 0;
        ask_for_open_waits(recorder);
    }
    if (!cut->awaits_bundle) {
        if (!write_open_waits(recorder))
            return;
        cut->awaits_bundle = true;
        bundle_manager_catch_up(relay->bundle, cut->began_ns);
    }
    if (!bundle_manager_caught_up(relay->bundle))
        return;
    pump_once(recorder);
    host_stamp_segment(&recorder->recording.header);
    writer_cut(recorder->writer, &relay->checked, current_totals(recorder),
               &recorder->recording.header);
    wire_free(&tape_snapshot_schema, &relay->checked);
    relay->holds_entries = false;

    size_t kept = 0;

    array_each (gap, &totals->gaps)
        if (gap->to_ns >= cut->began_ns)
            totals->gaps.items[kept++] = *gap;
    totals->gaps.count = kept;
    *cut = (struct cut){0};
}

static enum stop_cause serve_writer(struct recorder *recorder)
{
    if (watch_is_ready(&recorder->watch, WATCH_REQUEST) &&
        signals_read(recorder->signals->request_fd).number)
        writer_request_file(recorder->writer);
    if (now_ns() >= writer_deadline_ns(recorder->writer)) {
        relay_write_entries(&recorder->relay);
        writer_totals(recorder->writer, current_totals(recorder));
    }

    enum writer_request request = writer_poll(recorder->writer);

    if (request == WRITER_FAILED)
        return STOP_OUTPUT_FAILED;
    if (request == WRITER_FULL)
        return STOP_MAX_SIZE;
    if (request == WRITER_CUT)
        begin_cut(recorder);
    else if (recorder->cut.began_ns)
        continue_cut(recorder);
    return STOP_NONE;
}

static enum stop_cause find_stop_cause(struct recorder *recorder)
{
    uint64_t time_ns = now_ns();

    if (watch_is_ready(&recorder->watch, WATCH_STOP))
        recorder->recording.stop.signal = signals_read(recorder->signals->stop_fd);
    if (recorder->recording.stop.signal.number)
        return STOP_SIGNAL;
    if (watch_is_ready(&recorder->watch, WATCH_TARGET) ||
        time_ns >= recorder->target_checked_ns + TICK_NS) {
        recorder->target_checked_ns = time_ns;
        if (target_has_ended(recorder->target))
            return command_has_ended(&recorder->target->command) ? STOP_COMMAND_EXITED
                                                                 : STOP_TARGET_ENDED;
    }
    return time_ns >= end_ns(recorder) ? STOP_DURATION : STOP_NONE;
}

/* Sampling goes on meanwhile, so that a wait which ends just now is not missed. */
static void await_open_waits(struct recorder *recorder)
{
    write_open_waits(recorder);
    ask_for_open_waits(recorder);
    while (!write_open_waits(recorder) && now_ns() < recorder->open_waits_due_ns) {
        poll(NULL, 0, 1);
        pump_once(recorder);
    }
}

void recorder_run(struct recorder *recorder)
{
    enum stop_cause cause = STOP_NONE;

    while (!cause) {
        wait_for_work(recorder);
        if ((cause = find_stop_cause(recorder)))
            break;
        pump_once(recorder);
        if (!recorder->relay.scan && recorder->round_ns >= recorder->cpus_checked_ns + CPU_CHECK_NS)
            follow_cpus(recorder);
        write_open_waits(recorder);
        cause = serve_writer(recorder);
    }
    await_open_waits(recorder);
    sampler_disable(&recorder->sampler, TAPE_SAMPLES);
    recorder->stop_ns = now_ns();
    recorder->recording.stop.cause = cause;
    writer_stop(recorder->writer, recorder->signals->stop_fd, cause == STOP_SIGNAL);
    write_open_waits(recorder);
    sampler_stop_programs(&recorder->sampler, &recorder->recording.totals.notes);
    recorder->relay.holds_entries = false;
    recorder->last_snapshot = relay_ask_for_snapshot(&recorder->relay, SNAPSHOT_LAST);
}

static uint64_t patience_ns(const struct recorder *recorder)
{
    if (recorder->recording.stop.cause != STOP_SIGNAL)
        return SNAPSHOT_PATIENCE_NS;
    return recorder->relay.snapshots.cpu_time_is_final ? SNAPSHOT_PATIENCE_AFTER_SIGNAL_NS
                                                       : CPU_TIME_PATIENCE_NS;
}

/* Side-band stays on meanwhile, so that the filter can vouch for the entries. */
static void await_last_snapshot(struct recorder *recorder)
{
    struct relay *relay = &recorder->relay;
    struct pollfd fds[] = {{snapshotter_event_fd(relay->snapshotter), POLLIN},
                           {recorder->signals->stop_fd, POLLIN}};

    while (relay->snapshots.done < recorder->last_snapshot && !fds[1].revents &&
           now_ns() < recorder->stop_ns + patience_ns(recorder)) {
        poll(fds, COUNT_OF(fds), SHORT_TICK_NS / NS_PER_MS);
        eventfd_read(fds[0].fd, &(eventfd_t){0});
        pump_once(recorder);
    }
    if (!relay->snapshots.done ||
        (relay->snapshots.done < recorder->last_snapshot && relay->totals->gaps.count))
        array_push(&relay->totals->notes,
                   string_copy("the stop cut a snapshot short, so some processes may lack names."));
    relay_write_entries(relay);
    relay->totals->has_cpu_time &= relay->snapshots.cpu_time_is_final;
    recorder->recording.hidden_pid = relay->snapshots.hidden_pid;
}

static void count_last_losses(struct recorder *recorder)
{
    const struct sampler *sampler = &recorder->sampler;
    struct pump *pump = recorder->relay.pump;

    for (size_t i = 0; !sampler->host.features.lost_count && i < sampler->cpus.count; i++)
        for (enum tape_kind kind = TAPE_SIDE_BAND; kind <= TAPE_SAMPLES; kind++)
            if (pump_may_miss_loss(pump, i, kind))
                cpu_rings_flush_loss(&sampler->cpus.items[i].rings, kind);
    relay_drain(&recorder->relay);

    struct tape_totals *totals = &recorder->recording.totals;
    uint64_t lost = sampler_read_lost(sampler, TAPE_SAMPLES) +
                    runtime_session_read_lost(recorder->relay.runtimes);
    uint64_t skipped = pump_settle_losses(pump, lost, sampler_read_lost(sampler, TAPE_SIDE_BAND));

    if (skipped)
        array_push(&totals->notes,
                   string_printf("the kernel skipped %s%s sample%s although the rings had room, as "
                                 "it does at high rates.",
                                 recorder->relay.filter ? "up to " : "", format_count(skipped).text,
                                 plural(skipped)));
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
    struct recording_summary *recording = &recorder->recording;

    await_last_snapshot(recorder);
    sampler_disable(&recorder->sampler, TAPE_SIDE_BAND);
    relay_drain(&recorder->relay);
    count_last_losses(recorder);
    bundle_manager_finish(recorder->relay.bundle, recording->stop.cause == STOP_SIGNAL);
    recorder->relay.bundle = NULL;
    recording->totals.stop_reason = string_copy(stop_describe(&recording->stop));
    if (recording->stop.cause == STOP_COMMAND_EXITED)
        recording->totals.command_status =
            (uint32_t)command_exit_status(&recorder->target->command);
    sampler_note_shared_counters(&recorder->sampler, &recording->totals.notes);
    current_totals(recorder);
    recording->totals.time_ns = recorder->stop_ns;
    return writer_finish(recorder->writer, &recording->totals, &recording->written, err);
}
