#include "report/writer/info_json.h"

#include "format/support/units.h"
#include "report/view/words.h"
#include "report/writer/quote.h"

static json_t *json_texts(const string_array *texts)
{
    json_t *array = allocated(json_array());

    array_each (text, texts)
        json_push(array, json_text(*text));
    return array;
}

static json_t *json_seconds(uint64_t ns)
{
    return json_rounded((double)ns / 1e9);
}

static void put_counts(json_t *object, const struct profile_health *health)
{
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {
        {"lost", health->samples_lost},
        {"lost_output", health->samples_lost_output},
        {"filtered", health->samples_filtered},
        {"damaged", health->samples_damaged},
        {"duplicates", health->duplicates},
        {"unpaired", health->samples_unpaired},
        {"idle", health->idle_samples},
        {"side_band_lost", health->side_band_lost},
        {"chunks_missing", health->chunks_missing},
        {"files_missing", health->files_missing},
        {"damaged_bytes", health->damaged_bytes},
        {"throttles", health->throttles},
        {"throttled_ns", health->throttled_ns},
        {"sampled_ns", health->sampled_ns},
        {"charged_ns", health->charged_ns},
    };

    json_put(object, "complete", json_boolean(health->complete));
    json_put(object, "coverage",
             health->charged_ns
                 ? json_rounded((double)health->sampled_ns / (double)health->charged_ns)
                 : json_null());
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        json_put(object, counts[i].key, json_count(counts[i].count));
    json_put(object, "lost_is_upper_bound", json_boolean(health->lost_is_upper_bound));
    json_put(object, "unfinished", json_boolean(health->unfinished));
    json_put(object, "descendants_in_doubt", json_boolean(health->descendants_in_doubt));
}

static json_t *recording_json(const struct selection *selection,
                              const struct profile_recording *recording)
{
    const struct tape_header *header = &recording->header;
    uint64_t realtime_ns = selection->profile.realtime_ns, zero_ns = selection->first_ns;
    json_t *object = allocated(json_object());

    json_put(object, "source", json_text(recording->source));
    json_put(object, "host", json_text(header->host));
    json_put(object, "kernel", json_text(header->kernel_release));
    json_put(object, "machine", json_text(machine_name(header->machine)));
    json_put(object, "cpu_model", json_text(header->cpu_model));

    json_t *cpus = json_put(object, "cpus", json_array());

    array_each (cpu, &header->cpus)
        json_push(cpus, json_count(*cpu));
    json_put(object, "recorder", json_text(header->recorder));
    json_put(object, "command", json_texts(&header->arguments));
    json_put(object, "target", json_text(header->target));
    json_put(object, "method", json_text(attach_method_name(header->method)));
    json_put(object, "call_graph", json_text(call_graph_name(header->call_graph)));
    json_put(object, "labels", json_texts(&header->labels));
    json_put(object, "notes", json_texts(&header->notes));
    json_put(object, "start",
             realtime_ns ? json_text(format_utc(realtime_ns + recording->start_ns).text)
                         : json_null());
    json_put(object, "duration_s", json_seconds(recording_length_ns(recording)));
    json_put(object, "stop_reason", json_text(recording->health.stop_reason));
    json_put(object, "samples", json_count(recording->health.samples));
    put_counts(object, &recording->health);

    json_t *doubts = json_put(object, "doubts", json_array());

    array_each (doubt, &recording->health.doubts) {
        json_t *range = json_push(doubts, json_array());

        json_push(range, json_seconds(doubt->from_ns - MIN(zero_ns, doubt->from_ns)));
        json_push(range, json_seconds(doubt->to_ns - MIN(zero_ns, doubt->to_ns)));
    }
    return object;
}

static void put_causes(json_t *info, const struct selection *selection, const struct health *health)
{
    json_put(info, "truncated", json_count(health->truncated));

    json_t *cuts = json_put(info, "truncated_by", json_object());

    for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_END; cut++)
        if (health->sum.cuts.items[cut])
            json_put(cuts, stack_cut_key(cut), json_count(health->sum.cuts.items[cut]));
    json_put(info, "unnamed",
             json_count(selection->total.samples - health->unnamed[NAMED].samples));

    json_t *causes = json_put(info, "unnamed_by", json_object());

    for (enum unnamed_cause cause = NAMED + 1; cause < UNNAMED_END; cause++)
        if (health->unnamed[cause].samples)
            json_put(causes, unnamed_causes[cause].key, json_count(health->unnamed[cause].samples));
}

static void put_events(json_t *info, const struct selection *selection)
{
    json_t *events = json_put(info, "events", json_array());

    for (size_t i = 1; i < selection->profile.events.count; i++) {
        json_t *event = json_push(events, json_object());

        json_put(event, "name", json_text(selection->profile.events.items[i].name));
        json_put(event, "samples", json_count(selection->event_samples.items[i]));
    }
}

json_t *warning_json(const struct warning *warning)
{
    json_t *object = allocated(json_object());

    json_put(object, "kind", json_text(warning->kind));
    json_put(object, "minor", json_boolean(warning->minor));
    json_put(object, "problem", json_text(warning->problem));
    json_put(object, "advice", json_text(warning->advice));
    return object;
}

static void put_warnings(json_t *info, const struct health *health)
{
    json_t *warnings = json_put(info, "warnings", json_array());

    array_each (warning, &health->warnings)
        json_push(warnings, warning_json(warning));
}

json_t *info_json(const struct selection *selection, const struct health *health, bool recordings)
{
    const struct profile *profile = &selection->profile;
    json_t *info = allocated(json_object());

    json_put(info, "samples", json_count(profile->sample_count));
    put_counts(info, &health->sum);
    json_put(info, "doubt_ns", json_count(health->doubt_ns));
    json_put(info, "profiles", json_texts(selection->paths));
    json_put(info, "duration_s", json_seconds(selection->last_ns - selection->first_ns));
    put_events(info, selection);
    json_put(info, "event", json_text(selection->event->name));
    json_put(info, "weight_unit", json_text(selection->event->counts_time ? "ns" : "events"));
    json_put(info, "selected_samples", json_count(selection->total.samples));
    json_put(info, "selected_weight", json_count(selection->total.weight));
    put_causes(info, selection, health);
    put_warnings(info, health);
    if (recordings) {
        json_t *array = json_put(info, "recordings", json_array());

        for (size_t i = 1; i < profile->recordings.count; i++)
            json_push(array, recording_json(selection, &profile->recordings.items[i]));
    }
    return info;
}
