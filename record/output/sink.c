#include "record/output/sink.h"

#include "format/support/units.h"
#include "record/output/bundle_store.h"
#include "record/output/dated_files.h"
#include "record/output/destination.h"
#include "record/output/flight.h"

#define DEFAULT_FLIGHT_BYTES (512 * MIB)
#define MAX_STORED_BUNDLE_BYTES GIB
/* What closing totals may have beyond the running ones: a reason, more notes and more gaps. */
#define CLOSING_TOTALS_EXTRA_BYTES KIB

struct sink {
    const struct console *console;
    struct queue *queue;
    struct destination destination;
    struct syncer *syncer;
    bool rotates;
    uint64_t max_bytes; /* of one file, or of the flight recorder's memory */
    uint64_t bundle_limit_bytes;

    struct dated_files *dated;    /* with --rotate or --keep-last */
    struct bundle_store *bundles; /* the same */
    bool bundles_due;             /* the open file lacks them still */
    uint64_t unstored_bundle_bytes;
    struct flight *flight;
    bool told_of_squeeze;

    struct tape_file *file;
    char *path;
    uint64_t samples, closed_bytes, files;

    struct chunk_packer *packer;
    struct segment_totals segment_totals, next_segment_totals;
    struct buffer totals_chunk;
};

/* Shares out --max-size. The bundle is in every file, and must leave most of it to samples. */
static void set_limits(struct sink *sink, const struct output_settings *settings)
{
    uint64_t max_bytes = settings->max_bytes - sink->destination.existing_bytes;

    if (!settings->max_bytes) {
        sink->max_bytes = settings->keep_last_ns ? DEFAULT_FLIGHT_BYTES : UINT64_MAX;
        sink->bundle_limit_bytes = sink->bundles ? MAX_STORED_BUNDLE_BYTES : UINT64_MAX;
    } else if (sink->bundles) {
        sink->bundle_limit_bytes = MIN(max_bytes / 4, MAX_STORED_BUNDLE_BYTES);
        sink->max_bytes = max_bytes - (settings->keep_last_ns ? sink->bundle_limit_bytes : 0);
    } else {
        sink->bundle_limit_bytes = max_bytes / 2;
        sink->max_bytes = max_bytes;
    }
}

struct sink *sink_open(const struct output_settings *settings, uint64_t recording,
                       struct queue *queue, const struct console *console, struct error *err)
{
    struct sink *sink = NEW(struct sink);

    sink->console = console;
    sink->queue = queue;
    sink->rotates = settings->rotate_ns;
    sink->segment_totals.recording = recording;
    if (!destination_open(&sink->destination, settings, err))
        goto failed;
    if (settings->rotate_ns || settings->keep_last_ns) {
        sink->dated =
            dated_files_new(sink->destination.stem_path, settings->keep_files, settings->max_bytes);
        sink->bundles = bundle_store_new(err);
        if (!sink->bundles)
            goto failed;
    }
    set_limits(sink, settings);
    if (settings->keep_last_ns)
        sink->flight = flight_new(settings->keep_last_ns, sink->max_bytes);
    sink->packer = chunk_packer_new(1);
    return sink;

failed:
    sink_free(sink);
    return NULL;
}

static void close_file(struct sink *sink)
{
    if (sink->file)
        sink->closed_bytes += tape_file_bytes(sink->file);
    tape_file_free(sink->file);
    sink->file = NULL;
}

void sink_free(struct sink *sink)
{
    if (!sink)
        return;
    close_file(sink);
    syncer_free(sink->syncer);
    flight_free(sink->flight);
    bundle_store_free(sink->bundles);
    dated_files_free(sink->dated);
    destination_close(&sink->destination);
    chunk_packer_free(sink->packer);
    buffer_free(&sink->totals_chunk);
    free(sink->path);
    free(sink);
}

/* Takes `path`, which is NULL for a stream. */
static bool use_file(struct sink *sink, int fd, char *path)
{
    const char *name = path ? path : destination_name(&sink->destination);

    close_file(sink);
    sink->file = tape_file_new(fd, name, sink->syncer, sink->queue);
    sink->files++;
    free(sink->path);
    sink->path = path;
    if (path)
        sync_folder_of(path, sink->syncer);
    return true;
}

static bool open_named_file(struct sink *sink, struct error *err)
{
    struct destination *destination = &sink->destination;
    int fd = destination_take(destination, err);

    return fd >= 0 &&
           use_file(sink, fd, destination->is_stream ? NULL : string_copy(destination->path));
}

static bool open_dated_file(struct sink *sink, struct error *err)
{
    char *path;
    int fd = dated_files_create(sink->dated, sink->flight, &path, err);

    return fd >= 0 && use_file(sink, fd, path);
}

bool sink_start(struct sink *sink, struct error *err)
{
    sink->syncer = syncer_new(err);
    if (!sink->syncer)
        return false;
    if (sink->flight) {
        flight_open_segment(sink->flight, &sink->segment_totals);
        return true;
    }
    return sink->rotates ? open_dated_file(sink, err) : open_named_file(sink, err);
}

const char *sink_name(const struct sink *sink)
{
    return sink->rotates ? dated_files_pattern(sink->dated) : destination_name(&sink->destination);
}

uint64_t sink_bundle_limit_bytes(const struct sink *sink)
{
    return sink->bundle_limit_bytes;
}

static uint64_t segment_bytes(const struct sink *sink)
{
    if (sink->flight)
        return flight_segment_bytes(sink->flight);
    return tape_file_bytes(sink->file) +
           (sink->bundles_due ? bundle_store_bytes(sink->bundles) : 0);
}

uint64_t sink_room_bytes(const struct sink *sink)
{
    uint64_t closing_bytes = 2 * (sink->totals_chunk.size + CLOSING_TOTALS_EXTRA_BYTES);

    return sink->max_bytes - MIN(sink->max_bytes, segment_bytes(sink) + closing_bytes);
}

uint64_t sink_cut_bytes(const struct sink *sink)
{
    /* Room is made a segment at a time, so this is the share that goes at once. */
    return sink->dated ? sink->max_bytes / 8 : UINT64_MAX;
}

static bool write_chunk(struct sink *sink, struct bytes chunk, bool twice, struct error *err)
{
    uint64_t bytes = segment_bytes(sink) + chunk.size * (twice ? 2 : 1);

    if (sink->rotates && !dated_files_make_room(sink->dated, bytes, err))
        return false;
    if (!tape_file_put(sink->file, chunk, twice, err))
        return false;
    if (!sink->bundles_due)
        return true;
    /* After the header, with which every file starts. */
    sink->bundles_due = false;
    return bundle_store_replay(sink->bundles, sink->file, err);
}

bool sink_put(struct sink *sink, enum tape_kind kind, struct bytes chunk, uint32_t samples,
              struct error *err)
{
    if (sink->flight) {
        flight_put(sink->flight, kind, chunk, samples);
        return true;
    }
    if (!write_chunk(sink, chunk, tape_kind_is_doubled(kind), err))
        return false;
    sink->samples += samples;
    return true;
}

bool sink_put_bundle(struct sink *sink, uint32_t group, struct bytes chunk, struct error *err)
{
    if (!sink->flight && chunk.size <= sink_room_bytes(sink) &&
        !write_chunk(sink, chunk, false, err))
        return false;

    struct error cause;

    /* Samples without some names are worth more than none, so this does not end the run. */
    if (sink->bundles && !bundle_store_add(sink->bundles, group, chunk, &cause)) {
        if (!sink->unstored_bundle_bytes)
            console_warn(sink->console, "%s, so files may lack names; %s", cause.cause,
                         cause.advice);
        sink->unstored_bundle_bytes += chunk.size;
    }
    return true;
}

void sink_forget_bundle(struct sink *sink, uint32_t group)
{
    if (sink->bundles)
        bundle_store_forget(sink->bundles, group, sink->segment_totals.segment);
}

static void keep_totals(struct sink *sink, const struct tape_totals *totals)
{
    flight_put_totals(sink->flight, totals, sink->totals_chunk.size);
    if (sink->told_of_squeeze || !flight_was_squeezed(sink->flight))
        return;
    sink->told_of_squeeze = true;
    console_warn(sink->console,
                 "the time of --keep-last does not fit in %s, so less is kept; raise --max-size, "
                 "or lower -F",
                 format_size(sink->max_bytes).text);
}

bool sink_put_totals(struct sink *sink, const struct tape_totals *totals, struct error *err)
{
    if (!totals->closed && sink_room_bytes(sink) < sink->totals_chunk.size)
        return true;
    if (totals->closed)
        sink->next_segment_totals = segment_totals_next_segment(&sink->segment_totals, totals);
    segment_totals_pack(&sink->segment_totals, totals, sink->packer, &sink->totals_chunk);
    if (sink->flight) {
        keep_totals(sink, totals);
        return true;
    }
    return write_chunk(sink, buffer_bytes(&sink->totals_chunk), totals->closed, err) &&
           (!totals->closed || tape_file_flush(sink->file, err));
}

static bool prune_bundles(struct sink *sink, struct error *err)
{
    uint32_t oldest =
        sink->flight ? flight_oldest_segment(sink->flight) : sink->segment_totals.segment;

    return bundle_store_prune(sink->bundles, oldest, err);
}

/* The samples go first: they cannot be had again, should the disk fill. */
static bool write_flight(struct sink *sink, struct error *err)
{
    sink->closed_bytes = 0;
    return flight_write(sink->flight, sink->packer, sink->file, &sink->samples, err) &&
           prune_bundles(sink, err) && bundle_store_replay(sink->bundles, sink->file, err);
}

static bool save_flight(struct sink *sink, struct error *err)
{
    if (!open_dated_file(sink, err))
        return false;

    uint64_t bytes = flight_bytes(sink->flight) + bundle_store_bytes(sink->bundles);
    bool written = dated_files_make_room(sink->dated, bytes, err) && write_flight(sink, err);
    struct error ignored;

    close_file(sink);
    if (!dated_files_publish(sink->path, written ? err : &ignored) || !written)
        return false;
    sync_folder_of(sink->path, sink->syncer);
    return true;
}

void sink_save(struct sink *sink)
{
    struct error err;

    if (!sink->flight)
        return;
    /* To stop would throw away the only whole copy. */
    if (save_flight(sink, &err))
        console_note(sink->console, "saved %s sample%s in %s", format_count(sink->samples).text,
                     plural(sink->samples), sink->path);
    else
        console_warn(sink->console, "%s; recording goes on, and SIGUSR2 tries again", err.cause);
}

bool sink_next_segment(struct sink *sink, struct error *err)
{
    sink->segment_totals = sink->next_segment_totals;
    if (sink->flight)
        flight_open_segment(sink->flight, &sink->segment_totals);
    if (sink->rotates) {
        console_detail(sink->console, "closed %s at %s", sink->path,
                       format_size(tape_file_bytes(sink->file)).text);
        if (!open_dated_file(sink, err))
            return false;
        sink->bundles_due = true;
    }
    return !sink->bundles || prune_bundles(sink, err);
}

bool sink_end(struct sink *sink, struct error *err)
{
    if (sink->flight && !(open_named_file(sink, err) && write_flight(sink, err)))
        return false;
    return tape_file_sync(sink->file, err);
}

void sink_count(const struct sink *sink, struct output_status *status)
{
    status->samples = sink->samples;
    status->bytes = sink->closed_bytes + (sink->file ? tape_file_bytes(sink->file) : 0);
    status->files = sink->files;
    if (sink->bundles)
        status->bundle_bytes_dropped =
            bundle_store_dropped_bytes(sink->bundles) + sink->unstored_bundle_bytes;
}

const char *sink_last_path(const struct sink *sink)
{
    return sink->path;
}

const char *sink_rotated_stem(const struct sink *sink)
{
    return sink->rotates ? dated_files_prefix(sink->dated) : NULL;
}
