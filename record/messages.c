#include "record/messages.h"

#include <unistd.h>

#include "format/advice.h"
#include "format/support/text.h"

/* Below this many expected samples, chance and the ticks of /proc outweigh any real gap. */
enum { MIN_JUDGED_SAMPLES = 100, MIN_JUDGED_TICKS = 20, MANY_FILTERED_SAMPLES = 10000 };

static void announce_method(const struct console *console, const struct sampler *sampler)
{
    if (!target_is_processes(sampler->target))
        return;
    if (sampler->header->method == ATTACH_CPU)
        console_note(console, "method cpu: sees even the shortest threads. (inherit would miss "
                              "them, but spare other processes the timer.)");
    else
        console_note(console,
                     "method inherit: threads that live a few milliseconds are "
                     "under-sampled. (cpu would see them%s.)",
                     sampler->host.permissions.all_cpus ? "" : ", and needs root or CAP_PERFMON");
}

static void put_target(struct buffer *line, const struct target *target)
{
    enum { MAX_NAME_BYTES = 60 };

    if (target->kind == TARGET_PIDS)
        buffer_put_string(line, target->roots.count > 1 ? "processes " : "process ");
    else if (target->kind == TARGET_CGROUP)
        buffer_put_string(line, "cgroup ");
    buffer_printf(line, "%.*s%s", MAX_NAME_BYTES, target->name,
                  strlen(target->name) > MAX_NAME_BYTES ? "..." : "");
}

static void put_events(struct buffer *line, const struct tape_header *header)
{
    const char *last_name = NULL;

    array_each (event, &header->events) {
        if (event->role == EVENT_SIDE_BAND || same_string(event->name, or_empty(last_name)))
            continue;
        buffer_printf(line, "%s%s", last_name ? ", " : "", event->name);
        if (event->frequency_hz)
            buffer_printf(line, " at %s Hz", format_count(event->frequency_hz).text);
        else if (event->role == EVENT_SAMPLING)
            buffer_printf(line, " every %s",
                          tape_event_counts_time(event) ? format_duration(event->period).text
                                                        : format_count(event->period).text);
        last_name = event->name;
    }
}

void announce_start(const struct settings *settings, const struct target *target,
                    const struct recorder *recorder, const char *destination)
{
    const struct console *console = &settings->console;
    const struct sampler *sampler = recorder_sampler(recorder);
    struct buffer line = {0};

    array_each (note, &sampler->header->notes)
        console_note(console, "%s", *note);
    if (settings->vmlinux)
        console_note(console, "--vmlinux is not needed here; give it to " CONV_NAME ".");
    if (sampler->header->call_graph == CALL_GRAPH_DWARF)
        console_note(console,
                     "with --call-graph dwarf the tape holds unmasked stack memory, and any "
                     "keys or requests in it. (auto would keep only addresses.)");
    announce_method(console, sampler);
    console_detail(console, "%zu events on %zu CPUs; rings of %s for samples and %s for side-band.",
                   sampler->attachment.descriptors.count, sampler->cpus.count,
                   format_size(sampler->sizes.samples_bytes).text,
                   format_size(sampler->sizes.side_band_bytes).text);
    put_target(&line, target);
    buffer_put_string(&line, " (");
    put_events(&line, sampler->header);
    buffer_printf(&line, ") to %s", destination);
    if (settings->duration_ns)
        buffer_printf(&line, " for %s", format_duration(settings->duration_ns).text);
    console_note(console, "recording %s; stop with Ctrl-C or 'kill %d'.", buffer_string(&line),
                 getpid());
    buffer_free(&line);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void warn_of_losses(const struct console *console, const struct recording_summary *recording)
{
    const struct tape_totals *totals = &recording->totals;
    const char *fewer = advice_for_fewer_samples(&recording->header);
    double lost_percent = loss_percent(totals->samples_lost, totals->samples_kept,
                                       totals->samples_filtered, totals->samples_lost);

    if (lost_percent > 1)
        console_warn(console, "%.1f%% of samples were lost because %s %s.", lost_percent,
                     2 * totals->samples_lost_output > totals->samples_lost
                         ? "the output was too slow. Write to a faster place, or use"
                         : "rings were full. Raise --ring-size, or use",
                     fewer);
    if (totals->side_band_lost)
        console_warn(console,
                     "%s side-band records were lost, so some samples will lack names%s. "
                     "Raise --ring-size.",
                     format_count(totals->side_band_lost).text,
                     totals->descendants_in_doubt ? ", and descendants may be missing" : "");
    if (totals->throttles)
        console_warn(console, "the kernel throttled sampling %s time%s, for %s. Use %s.",
                     format_count(totals->throttles).text, plural(totals->throttles),
                     format_duration(totals->throttled_ns).text, fewer);
}

/* The event that gives every sample, if it is a clock. */
static const struct tape_event *only_clock(const struct tape_header *header)
{
    const struct tape_event *event = array_last(&header->events);

    return header->events.count == 2 && tape_event_counts_time(event) ? event : NULL;
}

/* Returns whether it did. */
static bool warn_of_coverage(const struct console *console,
                             const struct recording_summary *recording)
{
    const struct tape_totals *totals = &recording->totals;
    const struct tape_event *clock = only_clock(&recording->header);

    if (!clock || !totals->has_cpu_time || totals->samples_lost || totals->throttles)
        return false;

    uint64_t charged_ns = (clock->exclude_user ? 0 : totals->user_ns) +
                          (clock->exclude_kernel ? 0 : totals->system_ns);
    double coverage = percent(totals->samples_kept * clock->period, charged_ns);

    if (coverage >= 90 || charged_ns < MIN_JUDGED_SAMPLES * clock->period ||
        charged_ns < MIN_JUDGED_TICKS * PROC_TICK_NS)
        return false;
    console_warn(
        console, "samples cover only %.0f%% of the target's %s of CPU time. %s", coverage,
        format_duration(charged_ns).text,
        recording->header.method == ATTACH_INHERIT
            ? "Short threads and setuid programs escape this method: raise the rate, or use "
              "sudo and --method cpu."
            : "The kernel takes none while interrupts are off; where the CPU has "
              "counters, try -e cycles.");
    return true;
}

static void warn_of_no_samples(const struct console *console,
                               const struct recording_summary *recording)
{
    const struct tape_totals *totals = &recording->totals;

    if (totals->has_cpu_time && totals->user_ns + totals->system_ns == 0)
        console_warn(console, "no samples: the target used next to no CPU time. Record it under "
                              "load or for longer, or see its waits with --off-cpu.");
    else
        console_warn(console,
                     "no samples: the events fired too rarely. Record for longer, or use %s.",
                     advice_for_more_samples(&recording->header));
}

static void advise(const struct console *console, const struct recording_summary *recording)
{
    const struct tape_totals *totals = &recording->totals;

    array_each (note, &totals->notes)
        console_warn(console, "%s", *note);
    if (recording->hidden_pid)
        console_warn(console,
                     "the mappings of process %u are hidden from you, so its code may "
                     "lack names. They need root or CAP_SYS_PTRACE.",
                     recording->hidden_pid);
    if (totals->samples_filtered > MAX(totals->samples_kept, MANY_FILTERED_SAMPLES))
        console_note(
            console,
            "%.0f%% of the samples read were of other processes, and were "
            "dropped. With --cgroup the kernel would not take them.",
            percent(totals->samples_filtered, totals->samples_filtered + totals->samples_kept));
}

void announce_end(const struct settings *settings, const struct recording_summary *recording)
{
    const struct console *console = &settings->console;
    const struct tape_totals *totals = &recording->totals;
    const struct writer_summary *written = &recording->written;
    struct buffer next = {0};

    if (recording->stop.cause == STOP_MAX_SIZE)
        console_note(console, "stopped: the tape has reached --max-size.");
    warn_of_losses(console, recording);
    if (!warn_of_coverage(console, recording) && !totals->samples_kept && !totals->samples_lost &&
        !settings->sampling.off_cpu)
        warn_of_no_samples(console, recording);
    advise(console, recording);
    if (written->files > 1)
        buffer_printf(&next, " in %s files", format_count(written->files).text);
    buffer_put_string(&next, ". Next: " CONV_NAME " ");
    if (written->stem && written->files > 1) {
        text_put_shell_word(&next, written->stem);
        buffer_put_string(&next, "*.zst");
    } else {
        text_put_shell_word(&next, written->path ? written->path : "-");
    }
    console_note(console, "%s sample%s, %s%s lost, %s%s", format_count(written->samples).text,
                 plural(written->samples), totals->lost_is_upper_bound ? "at most " : "",
                 format_count(totals->samples_lost).text, format_size(written->bytes).text,
                 buffer_string(&next));
    buffer_free(&next);
}
