#include "convert/input/perf/perf_source.h"

#include "convert/input/budget.h"
#include "convert/input/perf/batcher.h"
#include "convert/input/perf/features.h"
#include "convert/input/perf/group_samples.h"
#include "convert/input/perf/origin.h"
#include "convert/input/perf/side_band.h"
#include "format/support/units.h"

enum { RECORDS_PER_PROGRESS = 1 << 16, PERF_OWN_FINISHED_ROUND = 68 };

/* How long perf may take to copy all rings once. */
#define ROUND_NS (10 * NS_PER_MS)

/* What does not fit into perf's last compressed record stays in its compressor when it exits. */
#define UNFLUSHED_NOTE                                                                             \
    "perf left the end of its compressed data unwritten, so up to 128 KiB of its last records "    \
    "are missing, also to perf report; record without -z, or with a smaller -m"
#define UNKNOWN_KERNEL_NOTE                                                                        \
    "the file lacks the end where perf says which kernel ran, so no kernel's symbols are known "   \
    "to fit; convert on that host while a recorded process still runs, give --vmlinux, or "        \
    "record with perf's --buildid-mmap"

struct reader {
    const struct perf_layout *layout;
    struct recording *recording;
    struct perf_features features;
    struct perf_side_band side_band;
    struct perf_batcher batcher;
    struct group_samples groups;
    uint64_t round_end_ns; /* the last sample when perf had last copied every ring */
    uint64_t side_band_records;
    size_t budget_bytes;
    bool sampled_kernel, unflushed;
    /* Stands in for the times that records lack: the latest known, or else a count of records. */
    uint64_t clock_ns;
};

static bool has_times(const struct tape_event *event)
{
    return event->sample_type & PERF_SAMPLE_TIME;
}

static bool add_sample(struct reader *reader, const struct tape_event *event,
                       const struct perf_record *record, struct error *err)
{
    struct recording *recording = reader->recording;
    struct kernel_sample sample;
    bool readable = kernel_sample_parse(event, &record->record, &sample);
    uint64_t time_ns = sample.origin.time_ns;

    /* perf's samples of off-CPU time carry a time that is out of all range. */
    if (!readable || !time_ns || time_ns > INT64_MAX)
        time_ns = MAX(reader->clock_ns, 1);
    reader->clock_ns = time_ns;
    reader->sampled_kernel |=
        (record->record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    reader->features.events.gave_samples.items[event - recording->header.events.items] = true;
    recording->first_ns = recording->first_ns ? MIN(recording->first_ns, time_ns) : time_ns;
    recording->last_ns = MAX(recording->last_ns, time_ns);
    recording->id = hash_pair(recording->id ^ sample.ip, time_ns ^ sample.origin.tid);
    if (readable && event_leads_group(event))
        return group_samples_add(&reader->groups, &reader->features.events, &reader->batcher,
                                 record, &sample, time_ns, err);
    return perf_batcher_add_sample(&reader->batcher, record, time_ns, err);
}

/* Without times the order in the file is all there is. What perf made up comes first, at 0. */
static uint64_t time_by_order(struct reader *reader, const struct kernel_record *record)
{
    bool is_exec = record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);

    reader->clock_ns += reader->clock_ns || is_exec;
    return reader->clock_ns;
}

/*
 * From Linux 5.12 until its fix, an event that asks for build ids sets that flag in the records of
 * other events too. perf inject sets it rightly, with an id whose size is no disk's major number.
 */
static struct kernel_record without_stray_flag(const struct reader *reader,
                                               struct kernel_record record)
{
    enum { MISC_MMAP_BUILD_ID = 1 << 14, IDENTITY_OFFSET = 32, MD5_BYTES = 16, SHA1_BYTES = 20 };
    struct cursor cursor = cursor_over(record.body);

    cursor_skip(&cursor, IDENTITY_OFFSET);

    uint32_t size = cursor_u32(&cursor);

    if (record.type == PERF_RECORD_MMAP2 && !reader->features.events.asks_for_build_ids &&
        size != MD5_BYTES && size != SHA1_BYTES)
        record.misc &= ~MISC_MMAP_BUILD_ID;
    return record;
}

static bool add_side_band(struct reader *reader, const struct tape_event *event,
                          const struct perf_record *record, struct error *err)
{
    const struct history *history = &reader->recording->history;
    size_t file_count = history->files.count;
    struct kernel_record plain = without_stray_flag(reader, record->record);
    struct record_origin origin = {0};

    /* Each stays in memory, and no compression gets a real one below a byte. */
    if (++reader->side_band_records > reader->layout->file_bytes)
        return fail(err, "it unpacks to more records than a recording of its size can hold");
    if (!kernel_origin_parse(event, &record->record, &origin))
        origin.time_ns = 0;
    if (!has_times(event) || !event->sample_id_all)
        origin.time_ns = time_by_order(reader, &record->record);
    if (plain.type == RECORD_CALLCHAIN_DEFERRED
            ? !deferred_chains_add(&reader->recording->deferred, &plain, origin.tid)
            : !perf_side_band_add(&reader->side_band, &plain, origin.time_ns))
        reader->recording->health.damaged_bytes += record->whole.size;
    if (!budget_spend_on_record(&reader->budget_bytes, &record->record,
                                history->files.count - file_count, err))
        return false;
    /* Samples without a time get that of their batch. */
    return has_times(event) || perf_batcher_flush(&reader->batcher, err);
}

static bool add_record(struct reader *reader, const struct perf_record *record, struct error *err)
{
    uint32_t type = record->record.type;

    if (type != PERF_RECORD_SAMPLE)
        perf_batcher_pass_over(&reader->batcher, record);
    if (type == PERF_OWN_FINISHED_ROUND)
        reader->round_end_ns = reader->recording->last_ns;
    if (type >= PERF_OWN_FIRST)
        return perf_features_add_record(&reader->features, &record->record, err);

    const struct tape_event *event =
        perf_event_table_find(&reader->features.events, &record->record);

    if (!event)
        return fail(err, "its records start before it has named an event");
    return type == PERF_RECORD_SAMPLE ? add_sample(reader, event, record, err)
                                      : add_side_band(reader, event, record, err);
}

static bool check_read(const struct perf_stream *stream, struct error *err)
{
    int code = perf_stream_end(stream)->read_error;

    return !code || fail_errno(err, code, "cannot read it");
}

static bool read_records(struct reader *reader, const struct console *console, struct error *err)
{
    struct perf_stream *stream = perf_stream_new(reader->layout);
    struct profile_health *health = &reader->recording->health;
    struct perf_record record;
    bool ok = true;

    reader->budget_bytes = budget_for_recording(reader->layout->file_bytes);
    for (uint64_t count = 1; ok && perf_stream_next(stream, &record); count++) {
        ok = add_record(reader, &record, err);
        if (count % RECORDS_PER_PROGRESS == 0)
            console_progress(console, "reading",
                             (double)record.offset / (double)reader->layout->file_bytes);
    }
    console_progress_end(console);
    ok = ok && check_read(stream, err) && perf_batcher_flush(&reader->batcher, err);
    health->unfinished = reader->layout->unfinished || perf_stream_end(stream)->cut;
    health->damaged_bytes += perf_stream_end(stream)->damaged_bytes;
    reader->unflushed = perf_stream_end(stream)->unflushed && !health->unfinished;
    if (ok && reader->unflushed)
        console_warn(console, "%s: " UNFLUSHED_NOTE ".", reader->recording->source);
    perf_stream_free(stream);
    return ok;
}

static void note_limits(const struct reader *reader)
{
    const struct tape_header *header = &reader->recording->header;
    bool kernel_is_known = header->kernel_build_id.size || *header->kernel_release;
    bool lacks_times = false;

    array_each (event, &header->events)
        lacks_times |= event->role == EVENT_SAMPLING && !has_times(event);

    const struct {
        bool applies;
        const char *text;
    } notes[] = {
        {reader->unflushed, UNFLUSHED_NOTE},
        {reader->layout->unfinished && reader->sampled_kernel && !kernel_is_known,
         UNKNOWN_KERNEL_NOTE},
        {lacks_times, "perf recorded no times, so only the order of the samples is known"},
        {reader->features.events.has_hardware_trace, "the hardware trace in it is not decoded"},
        {reader->side_band.lost_records > 0,
         "perf keeps mappings and samples in one ring, so mappings may be among what it lost"},
    };

    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].applies)
            recording_note(reader->recording, string_copy(notes[i].text));
}

/*
 * perf copies one ring after the other, so the mappings of its last samples may lie behind a cut.
 */
static void doubt_the_end(const struct reader *reader)
{
    struct recording *recording = reader->recording;
    uint64_t from_ns = MAX(reader->round_end_ns, recording->first_ns + ROUND_NS) - ROUND_NS;

    if (recording->header.events.items[0].ids.count != 1 && recording->last_ns)
        recording_add_doubt(recording, from_ns, recording->last_ns);
}

static bool finish(struct reader *reader, struct error *err)
{
    struct recording *recording = reader->recording;
    struct profile_health *health = &recording->health;

    if (!recording->header.events.count)
        return fail(err, "it names no event");
    if (reader->features.split_into_files && !recording->batches.count) {
        error_set(err, 0, false, "its samples are in the files beside it");
        return fail_advice(err, "record without perf's --threads.");
    }
    perf_side_band_finish(&reader->side_band);
    if (health->unfinished || health->damaged_bytes)
        doubt_the_end(reader);
    perf_features_finish(&reader->features, recording);
    perf_recognize_origin(recording);
    budget_pass_on(reader->budget_bytes, &recording->history);
    note_limits(reader);
    recording_index_events(recording);
    bundle_finish(recording->bundle);
    health->complete = !health->unfinished && !health->damaged_bytes && !reader->unflushed;
    return true;
}

struct recording *perf_source_read(const struct input_file *file, const struct console *console,
                                   struct error *err)
{
    struct perf_layout layout;
    struct recording *recording = recording_new(0, file->name);
    struct reader reader = {
        .layout = &layout,
        .recording = recording,
        .features.events.header = &recording->header,
        .side_band.recording = recording,
    };

    perf_batcher_init(&reader.batcher, recording, file->fd);

    bool ok = perf_layout_read(file, &layout, err) &&
              perf_features_load(&reader.features, &layout, err) &&
              read_records(&reader, console, err) && finish(&reader, err);

    perf_batcher_free(&reader.batcher);
    group_samples_free(&reader.groups);
    perf_side_band_free(&reader.side_band);
    perf_features_free(&reader.features);
    if (ok)
        return recording;
    error_prefix(err, "%s", file->name);
    recording_free(recording);
    return NULL;
}

bool perf_source_visit(const struct input_file *file,
                       void (*visit)(void *context, const struct kernel_record *record),
                       void *context, struct error *err)
{
    struct perf_layout layout;
    struct perf_record record;

    if (!perf_layout_read(file, &layout, err))
        return fail_context(err, "%s", file->name);

    struct perf_stream *stream = perf_stream_new(&layout);

    while (perf_stream_next(stream, &record))
        if (record.record.type < PERF_OWN_FIRST)
            visit(context, &record.record);

    bool ok = check_read(stream, err) || fail_context(err, "%s", file->name);

    perf_stream_free(stream);
    return ok;
}
