#include "convert/input/recording.h"

#include <unistd.h>

#include "format/support/text.h"

enum { MAX_NOTES = 100 };

struct recording *recording_new(uint64_t id, const char *source)
{
    struct recording *recording = NEW(struct recording);

    recording->id = id;
    recording->source = string_copy(source);
    recording->bundle = bundle_new();
    recording->charged_until_ns = UINT64_MAX;
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    array_each (fd, &recording->own_fds)
        close((int)*fd);
    array_free(&recording->own_fds);
    array_free(&recording->sample_gaps);
    array_free(&recording->batches);
    wire_free(&profile_health_schema, &recording->health);
    wire_free(&tape_header_schema, &recording->header);
    id_map_free(&recording->event_by_id);
    history_free(&recording->history);
    code_table_free(&recording->interpreted);
    bundle_free(recording->bundle);
    deferred_chains_free(&recording->deferred);
    free(recording->first_fault);
    free(recording->source);
    free(recording);
}

void recording_note(struct recording *recording, char *note)
{
    string_array *notes = &recording->header.notes;
    bool known = notes->count >= MAX_NOTES;

    for (size_t i = 0; !known && i < notes->count; i++)
        known = same_string(notes->items[i], note);
    if (known)
        free(note);
    else
        array_push(notes, note);
}

void recording_add_doubt(struct recording *recording, uint64_t from_ns, uint64_t to_ns)
{
    history_add_gap(&recording->history, from_ns, to_ns);
    array_push(&recording->health.doubts, *array_last(&recording->history.gaps));
}

uint64_t recording_realtime_ns(const struct recording *recording)
{
    const struct tape_header *header = &recording->header;

    return header->realtime_ns
               ? header->realtime_ns - header->segment_start_ns + recording->first_ns
               : 0;
}

const struct tape_event *recording_clock_event(const struct recording *recording)
{
    array_each (event, &recording->header.events)
        if (event->role == EVENT_SAMPLING && tape_event_counts_time(event))
            return event;
    return NULL;
}

const struct tape_event *recording_off_cpu_event(const struct recording *recording)
{
    array_each (event, &recording->header.events)
        if (event->role == EVENT_OFF_CPU)
            return event;
    return NULL;
}

void recording_index_events(struct recording *recording)
{
    for (size_t i = 0; i < recording->header.events.count; i++)
        array_each (id, &recording->header.events.items[i].ids)
            id_map_set(&recording->event_by_id, *id, 0, (uint32_t)i + 1);
}

const struct tape_event *recording_event_of(const struct recording *recording,
                                            const struct kernel_record *record)
{
    const struct tape_event *events = recording->header.events.items, *only = NULL;

    if (!recording->header.events.count)
        return NULL;

    uint32_t known = id_map_get(&recording->event_by_id, kernel_record_id(events, record), 0);

    if (known)
        return &events[known - 1];
    /* All events end their other records alike. */
    if (record->type != PERF_RECORD_SAMPLE)
        return events;
    array_each (event, &recording->header.events) {
        if (event->role == EVENT_SIDE_BAND)
            continue;
        if (only)
            return NULL;
        only = event;
    }
    return only;
}
