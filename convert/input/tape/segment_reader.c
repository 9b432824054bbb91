#include "convert/input/tape/segment_reader.h"

#include "convert/input/budget.h"
#include "convert/input/ring_times.h"
#include "convert/timeline/repeats.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "format/task_delta.h"

enum { MAX_EVENTS = 1024 };
/* For each chunk of totals, which replaces the one before it. */
#define TOTALS_BUDGET_BYTES (4 * MIB)

/*
 * A chunk that passes its checksums and is then refused has wasted what it unpacked to, beyond any
 * real ratio. After this much of one kind, the rest of that kind is not read.
 */
#define MAX_WASTED_BYTES (4 * MIB)
enum { MAX_REAL_RATIO = 16 };

struct segment_reader {
    struct recording *recording;
    struct chunk_unpacker *unpacker;
    size_t budget_bytes;
    struct id_map start_by_segment; /* to a row of `starts_ns` */
    u64_array starts_ns;
    struct ring_times side_band_rings;
    struct repeat_finder repeats;
    uint64_t wasted_bytes[TAPE_KIND_END];
    struct segment current, previous;
    bool has_previous, charge_unknown;
};

/* Fails, with `err->code` 0, if the payload is malformed. */
typedef bool payload_reader(struct segment_reader *reader, const struct chunk_header *header,
                            struct bytes payload, struct error *err);

struct segment_reader *segment_reader_new(struct recording *recording)
{
    struct segment_reader *reader = NEW(struct segment_reader);

    reader->recording = recording;
    reader->unpacker = chunk_unpacker_new();
    recording->first_ns = UINT64_MAX;
    return reader;
}

static bool read_chunk(struct segment_reader *reader, const struct tape_chunk *at,
                       payload_reader *read, struct error *err)
{
    const struct chunk *chunk = &at->chunk;
    uint64_t *wasted_bytes = &reader->wasted_bytes[chunk->header.kind];
    struct bytes payload;

    if (chunk->header.kind == TAPE_BUNDLE &&
        bundle_defer_chunk(reader->recording->bundle, at->file->fd, chunk))
        return true;
    if (*wasted_bytes > MAX_WASTED_BYTES)
        return fail(err, "too many before it were refused");
    if (!chunk_unpack(reader->unpacker, at->file->fd, chunk, &payload, err))
        return false;
    if (read(reader, &chunk->header, payload, err))
        return true;
    *wasted_bytes +=
        payload.size - MIN(payload.size, MAX_REAL_RATIO * (chunk_end(chunk) - chunk->offset));
    return false;
}

/*
 * Reads one good copy of each chunk of `kind`, and lists those in `found`. With no `read`, chunks
 * are only listed.
 */
static bool read_kind(struct segment_reader *reader, struct chunk_run run, enum tape_kind kind,
                      payload_reader *read, tape_chunks *found, struct error *err)
{
    const struct chunk_header *last = NULL;

    for (const struct tape_chunk *at = run.first; at < run.end; at++) {
        const struct chunk_header *header = &at->chunk.header;

        if (header->kind != kind || at->broken ||
            (last && last->segment == header->segment && last->sequence == header->sequence))
            continue;
        if (!read || read_chunk(reader, at, read, err)) {
            last = header;
            if (found)
                array_push(found, *at);
        } else if (err->code) {
            return fail_context(err, "%s", at->file->name);
        } else {
            reader->recording->health.damaged_bytes += chunk_end(&at->chunk) - at->chunk.offset;
            reader->recording->damaged_file = reader->recording->damaged_file ?: at->file->name;
            if (!reader->recording->first_fault)
                reader->recording->first_fault =
                    string_printf("in a %s chunk, %s", tape_kind_name(kind), err->cause);
        }
    }
    return true;
}

static void take_notes(struct recording *recording, string_array *notes)
{
    array_each (note, notes)
        recording_note(recording, *note);
    notes->count = 0;
}

static void merge_header(struct recording *recording, struct tape_header *later)
{
    size_t shared = MIN(later->events.count, recording->header.events.count);

    for (size_t i = 0; i < shared; i++)
        array_each (id, &later->events.items[i].ids)
            id_map_set(&recording->event_by_id, *id, 0, (uint32_t)i + 1);
    if (later->cpus.count > recording->header.cpus.count) {
        u32_array fewer = recording->header.cpus;

        recording->header.cpus = later->cpus;
        later->cpus = fewer;
    }
    take_notes(recording, &later->notes);
}

static bool read_header(struct segment_reader *reader, const struct chunk_header *chunk,
                        struct bytes payload, struct error *err)
{
    struct recording *recording = reader->recording;
    struct tape_header header = {0};
    bool ok = wire_decode(&tape_header_schema, payload, &header, &reader->budget_bytes, err);

    if (ok && header.events.count > MAX_EVENTS)
        ok = fail(err, "it has %zu events, and the limit is %d", header.events.count, MAX_EVENTS);
    if (ok && (!header.events.count || header.target_kind > TARGET_CGROUP ||
               header.method > ATTACH_INHERIT || header.call_graph > CALL_GRAPH_AUTO))
        ok = fail(err, "it has no event, or an unknown target, method or call graph");
    if (ok && !id_map_get(&reader->start_by_segment, chunk->segment, 0)) {
        array_push(&reader->starts_ns, header.segment_start_ns ?: header.start_ns);
        id_map_set(&reader->start_by_segment, chunk->segment, 0, (uint32_t)reader->starts_ns.count);
    }
    if (ok && !recording->header.events.count) {
        string_array earlier_notes = recording->header.notes;

        recording->header = header;
        take_notes(recording, &earlier_notes);
        array_free(&earlier_notes);
        recording_index_events(recording);
        return true;
    }
    if (ok)
        merge_header(recording, &header);
    wire_free(&tape_header_schema, &header);
    return ok;
}

bool segment_reader_headers(struct segment_reader *reader, struct chunk_run all, struct error *err)
{
    struct recording *recording = reader->recording;
    uint64_t stored_bytes = 0;

    for (const struct tape_chunk *at = all.first; at < all.end; at++)
        if (!at->broken && at->chunk.header.kind <= TAPE_SIDE_BAND)
            stored_bytes += chunk_end(&at->chunk) - at->chunk.offset;
    reader->budget_bytes = budget_for_recording(stored_bytes);

    bool ok = read_kind(reader, all, TAPE_HEADER, read_header, NULL, err);

    if (!recording->header.events.count)
        recording_note(recording,
                       string_copy("Its header is lost, so its samples cannot be read."));
    return ok;
}

static bool read_bundle(struct segment_reader *reader, const struct chunk_header *header UNUSED,
                        struct bytes payload, struct error *err)
{
    return bundle_add_chunk(reader->recording->bundle, payload, err);
}

bool segment_reader_bundle(struct segment_reader *reader, struct chunk_run run, struct error *err)
{
    return read_kind(reader, run, TAPE_BUNDLE, read_bundle, NULL, err);
}

static bool read_totals(struct segment_reader *reader, const struct chunk_header *header UNUSED,
                        struct bytes payload, struct error *err)
{
    struct tape_totals *best = &reader->current.totals, totals = {0};
    size_t budget_bytes = TOTALS_BUDGET_BYTES;
    bool ok = wire_decode(&tape_totals_schema, payload, &totals, &budget_bytes, err);

    /* Of two dumps of a flight recorder, the one that kept more of a closed segment holds. */
    if (ok && !(best->closed && best->first_sample_chunk <= totals.first_sample_chunk)) {
        wire_free(&tape_totals_schema, best);
        *best = totals;
    } else {
        wire_free(&tape_totals_schema, &totals);
    }
    return ok;
}

static bool read_snapshot(struct segment_reader *reader, const struct chunk_header *header UNUSED,
                          struct bytes payload, struct error *err)
{
    struct tape_snapshot snapshot = {0};
    bool ok = wire_decode(&tape_snapshot_schema, payload, &snapshot, &reader->budget_bytes, err);

    if (ok) {
        array_each (process, &snapshot.processes)
            reader->current.known_from_ns = MIN(reader->current.known_from_ns, process->before_ns);
        history_add_snapshot(&reader->recording->history, &snapshot);
    }
    wire_free(&tape_snapshot_schema, &snapshot);
    return ok;
}

/* The recorder saw the records that it filtered out too, so its own gaps are the narrower. */
static void note_ring_order(struct segment_reader *reader, const struct record_origin *origin,
                            bool after_loss)
{
    const struct tape_totals *totals = &reader->current.totals;
    uint64_t last_ns =
        ring_times_advance(&reader->side_band_rings, origin, reader->current.known_from_ns);

    if (after_loss &&
        (origin->time_ns > totals->time_ns ||
         !gap_within(totals->gaps.items, totals->gaps.count, last_ns, origin->time_ns)))
        recording_add_doubt(reader->recording, last_ns, origin->time_ns);
}

static bool read_side_band(struct segment_reader *reader, const struct chunk_header *header UNUSED,
                           struct bytes payload, struct error *err)
{
    struct recording *recording = reader->recording;
    struct cursor records = cursor_over(payload);
    struct kernel_record record;
    struct record_origin origin;
    struct task_decoder decoder = {0};

    while (task_decoder_next(&decoder, &records, &record)) {
        size_t file_count = recording->history.files.count;
        bool is_code = record.type == RECORD_INTERPRETED_CODE;

        if (!kernel_origin_parse(recording->header.events.items, &record, &origin) ||
            !(is_code ? code_table_add(&recording->interpreted, &record)
                      : history_add_record(&recording->history, &record, origin.time_ns)))
            return fail(err, "the record before byte %zu is malformed", records.offset);
        if (!budget_spend_on_record(&reader->budget_bytes, &record,
                                    recording->history.files.count - file_count, err))
            return false;
        /* It came through the samples' ring. */
        if (!is_code)
            note_ring_order(reader, &origin, record.type == PERF_RECORD_LOST);
    }
    return !records.failed || fail(err, "the record at byte %zu is malformed", records.offset);
}

static void take_batches(struct segment_reader *reader, struct chunk_run run,
                         const tape_chunks *found)
{
    struct recording *recording = reader->recording;
    struct segment *segment = &reader->current;
    uint64_t announced = 0;
    const struct chunk_header *last = NULL;

    for (const struct tape_chunk *at = run.first; at < run.end; at++) {
        const struct chunk_header *header = &at->chunk.header;

        if (header->kind == TAPE_SAMPLES && (!last || last->sequence != header->sequence)) {
            announced += header->count;
            last = header;
        }
    }
    array_each (chunk, found) {
        const struct chunk_header *header = &chunk->chunk.header;

        if (!recording->header.events.count)
            break;
        array_push(&recording->batches,
                   (struct batch){chunk->file->fd, chunk->chunk, chunk->file->name});
        segment->samples_present += header->count;
        segment->side_band_needed = MAX(segment->side_band_needed, header->side_band_count);
        if (header->count)
            segment->start_ns = MIN(segment->start_ns, header->first_ns);
    }
    recording->health.samples_damaged +=
        earlier_by(MAX(announced, segment->totals.samples_kept), segment->samples_present);
}

static void add_totals(struct segment_reader *reader)
{
    struct recording *recording = reader->recording;
    struct profile_health *health = &recording->health;
    struct tape_totals *totals = &reader->current.totals;

    health->samples_filtered += totals->samples_filtered;
    health->samples_lost += totals->samples_lost;
    health->samples_lost_output += totals->samples_lost_output;
    health->lost_is_upper_bound |= totals->lost_is_upper_bound;
    health->side_band_lost += totals->side_band_lost;
    health->descendants_in_doubt |= totals->descendants_in_doubt;
    health->throttles += totals->throttles;
    health->throttled_ns += totals->throttled_ns;
    health->unfinished |= !totals->closed;
    if (!totals->closed && !recording->unfinished_file)
        recording->unfinished_file = reader->current.file_name;
    array_each (gap, &totals->gaps)
        recording_add_doubt(recording, gap->from_ns, gap->to_ns);
    take_notes(recording, &totals->notes);
    health->command_status = totals->command_status;
    free(health->stop_reason);
    health->stop_reason = totals->stop_reason;
    totals->stop_reason = NULL;

    const struct tape_event *clock = recording_clock_event(recording);

    if (clock && !clock->exclude_user)
        health->charged_ns += totals->user_ns;
    if (clock && !clock->exclude_kernel)
        health->charged_ns += totals->system_ns;
    reader->charge_unknown |=
        !clock || (!totals->has_cpu_time && (totals->closed || totals->time_ns));
    recording->charged_until_ns = totals->closed ? UINT64_MAX : totals->time_ns ?: reader->current.start_ns;
}

/* Each file that a flight recorder saves stands alone. */
static bool is_of_flight_recorder(const struct tape_header *header)
{
    array_each (argument, &header->arguments)
        if (starts_with(*argument, "--keep-l"))
            return true;
    return false;
}

/* Between files that do not follow each other, and after a cut, anything may have happened. */
static void join_segments(struct segment_reader *reader)
{
    struct recording *recording = reader->recording;
    const struct segment *previous = &reader->previous, *current = &reader->current;

    if (reader->has_previous && previous->number + 1 != current->number &&
        !is_of_flight_recorder(&recording->header)) {
        recording->health.files_missing += current->number - previous->number - 1;
        recording->file_before_hole = recording->file_before_hole ?: previous->file_name;
    }
    if (reader->has_previous &&
        (previous->number + 1 != current->number || !previous->totals.closed)) {
        struct tape_gap gap = {later_by(previous->last_record_ns, 1),
                               earlier_by(current->known_from_ns, 1)};

        if (gap.from_ns <= gap.to_ns) {
            history_add_gap(&recording->history, gap.from_ns, gap.to_ns);
            array_push(&recording->sample_gaps, gap);
        }
    }
    recording->first_ns = MIN(recording->first_ns, current->start_ns);
    recording->last_ns = MAX(recording->last_ns, current->end_ns);
    wire_free(&tape_totals_schema, &reader->previous.totals);
    reader->previous = reader->current;
    reader->current = (struct segment){0};
    reader->has_previous = true;
}

static void begin_segment(struct segment_reader *reader, struct chunk_run run)
{
    struct segment *segment = &reader->current;
    uint32_t number = run.first->chunk.header.segment;
    uint32_t row = id_map_get(&reader->start_by_segment, number, 0);

    *segment = (struct segment){number, run.first->file->name,
                                row ? reader->starts_ns.items[row - 1] : UINT64_MAX};
    for (const struct tape_chunk *at = run.first; at < run.end; at++) {
        const struct chunk_header *header = &at->chunk.header;

        if (!at->broken && (header->kind == TAPE_SAMPLES || header->kind == TAPE_SIDE_BAND))
            segment->last_record_ns = MAX(segment->last_record_ns, header->last_ns);
    }
    segment->known_from_ns = segment->start_ns;
}

bool segment_reader_segment(struct segment_reader *reader, struct chunk_run run, struct error *err)
{
    struct segment *segment = &reader->current;
    struct tape_totals *totals = &segment->totals;
    tape_chunks snapshots = {0}, side_band = {0}, samples = {0};

    begin_segment(reader, run);

    bool ok = read_kind(reader, run, TAPE_TOTALS, read_totals, NULL, err) &&
              read_kind(reader, run, TAPE_SNAPSHOT, read_snapshot, &snapshots, err) &&
              read_kind(reader, run, TAPE_SAMPLES, NULL, &samples, err);

    totals->gaps.count = gaps_merge(totals->gaps.items, totals->gaps.count);
    if (ok && reader->recording->header.events.count)
        ok = read_kind(reader, run, TAPE_SIDE_BAND, read_side_band, &side_band, err);
    if (totals->closed)
        segment->last_record_ns = MAX(segment->last_record_ns, totals->time_ns);
    segment->start_ns = totals->kept_from_ns ?: segment->start_ns;
    segment->end_ns = MAX(segment->last_record_ns, totals->time_ns);
    take_batches(reader, run, &samples);
    segment_find_missing(segment, reader->recording, run, TAPE_SNAPSHOT, &snapshots);
    segment_find_missing(segment, reader->recording, run, TAPE_SIDE_BAND, &side_band);
    segment_find_missing(segment, reader->recording, run, TAPE_SAMPLES, &samples);
    add_totals(reader);

    uint64_t settled_ns = segment->known_from_ns;

    join_segments(reader);
    history_drop_repeats(&reader->recording->history, &reader->repeats, settled_ns);
    array_free(&snapshots);
    array_free(&side_band);
    array_free(&samples);
    return ok;
}

void segment_reader_finish(struct segment_reader *reader)
{
    struct recording *recording = reader->recording;
    struct profile_health *health = &recording->health;

    recording->first_ns = MIN(recording->first_ns, recording->last_ns ?: UINT64_MAX);
    if (recording->first_ns == UINT64_MAX)
        recording->first_ns = 0;
    recording->last_ns = MAX(recording->last_ns, recording->first_ns);
    if (reader->charge_unknown)
        health->charged_ns = 0;
    health->unfinished |= !reader->has_previous;
    health->complete = !health->unfinished && !health->damaged_bytes && !health->chunks_missing &&
                       !health->samples_damaged && !health->files_missing;
    budget_pass_on(reader->budget_bytes, &recording->history);
    bundle_finish(recording->bundle);
    wire_free(&tape_totals_schema, &reader->previous.totals);
    chunk_unpacker_free(reader->unpacker);
    id_map_free(&reader->start_by_segment);
    array_free(&reader->starts_ns);
    ring_times_free(&reader->side_band_rings);
    repeat_finder_free(&reader->repeats);
    free(reader);
}
