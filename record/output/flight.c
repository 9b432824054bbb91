#include "record/output/flight.h"

struct entry {
    struct entry *next;
    enum tape_kind kind;
    uint64_t tape_bytes;
    uint32_t samples;
    struct buffer chunk;
    struct tape_totals *totals; /* in place of a chunk */
};

struct kept_segment {
    struct kept_segment *next;
    struct segment_totals segment_totals;
    struct entry *first, **end;
    struct entry **undropped; /* no samples or totals lie before this */
    uint64_t tape_bytes;
};

struct flight {
    uint64_t keep_ns, max_bytes;
    struct kept_segment *oldest, *newest;
    uint64_t tape_bytes;
    bool squeezed;
};

struct flight *flight_new(uint64_t keep_ns, uint64_t max_bytes)
{
    struct flight *flight = NEW(struct flight);

    flight->keep_ns = keep_ns;
    flight->max_bytes = max_bytes;
    return flight;
}

/* From the oldest segment. */
static void drop_entry(struct flight *flight, struct entry **link)
{
    struct kept_segment *segment = flight->oldest;
    struct entry *entry = *link;

    *link = entry->next;
    if (!*link)
        segment->end = link;
    segment->tape_bytes -= entry->tape_bytes;
    flight->tape_bytes -= entry->tape_bytes;
    if (entry->totals)
        wire_free(&tape_totals_schema, entry->totals);
    free(entry->totals);
    buffer_free(&entry->chunk);
    free(entry);
}

static void drop_oldest_segment(struct flight *flight)
{
    struct kept_segment *segment = flight->oldest;

    while (segment->first)
        drop_entry(flight, &segment->first);
    flight->oldest = segment->next;
    free(segment);
}

void flight_free(struct flight *flight)
{
    if (!flight)
        return;
    while (flight->oldest)
        drop_oldest_segment(flight);
    free(flight);
}

void flight_open_segment(struct flight *flight, const struct segment_totals *segment_totals)
{
    struct kept_segment *segment = NEW(struct kept_segment);

    segment->segment_totals = *segment_totals;
    segment->end = segment->undropped = &segment->first;
    *(flight->newest ? &flight->newest->next : &flight->oldest) = segment;
    flight->newest = segment;
}

/* Drops the samples before the oldest totals, if those are no later than `until_ns`. */
static bool drop_oldest_samples(struct flight *flight, uint64_t until_ns)
{
    struct kept_segment *segment = flight->oldest;
    const struct entry *mark = *segment->undropped;

    while (mark && !mark->totals)
        mark = mark->next;
    if (!mark || mark->totals->time_ns > until_ns)
        return false;
    if (mark->totals->closed) {
        if (!segment->next)
            return false;
        drop_oldest_segment(flight);
        return true;
    }
    segment_totals_drop_until(&segment->segment_totals, mark->totals);
    for (bool done = false; !done && *segment->undropped;) {
        struct entry *entry = *segment->undropped;

        done = entry == mark;
        if (done || entry->kind == TAPE_SAMPLES)
            drop_entry(flight, segment->undropped);
        else
            segment->undropped = &entry->next;
    }
    return true;
}

static void append(struct flight *flight, struct entry *entry)
{
    struct kept_segment *segment = flight->newest;

    *segment->end = entry;
    segment->end = &entry->next;
    segment->tape_bytes += entry->tape_bytes;
    flight->tape_bytes += entry->tape_bytes;
    while (flight->tape_bytes > flight->max_bytes && drop_oldest_samples(flight, UINT64_MAX))
        flight->squeezed = true;
}

void flight_put(struct flight *flight, enum tape_kind kind, struct bytes chunk, uint32_t samples)
{
    struct entry *entry = NEW(struct entry);

    entry->kind = kind;
    entry->samples = samples;
    entry->tape_bytes = chunk.size * (tape_kind_is_doubled(kind) ? 2 : 1);
    buffer_put(&entry->chunk, chunk.data, chunk.size);
    append(flight, entry);
}

void flight_put_totals(struct flight *flight, const struct tape_totals *totals, size_t chunk_bytes)
{
    /* For first_sample_chunk and kept_from_ns, which may yet be set. */
    enum { GROWTH_BYTES = 32 };
    struct entry *entry = NEW(struct entry);

    entry->kind = TAPE_TOTALS;
    entry->tape_bytes = (chunk_bytes + GROWTH_BYTES) * (totals->closed ? 2 : 1);
    entry->totals = NEW(struct tape_totals);
    wire_copy(&tape_totals_schema, totals, entry->totals);
    append(flight, entry);
    while (totals->time_ns > flight->keep_ns &&
           drop_oldest_samples(flight, totals->time_ns - flight->keep_ns))
        continue;
}

/*
 * Totals are numbered afresh in each file. So where two files share a segment, the one that kept
 * more of it has the highest number, and its totals hold.
 */
static bool write_segment(const struct kept_segment *segment, struct chunk_packer *packer,
                          struct tape_file *file, uint64_t *samples, struct error *err)
{
    struct segment_totals segment_totals = segment->segment_totals;
    struct buffer totals = {0};
    bool ok = true;

    for (const struct entry *entry = segment->first; ok && entry; entry = entry->next) {
        if (entry->totals) {
            segment_totals_pack(&segment_totals, entry->totals, packer, &totals);
            ok = tape_file_put(file, buffer_bytes(&totals), entry->totals->closed, err);
        } else {
            ok = tape_file_put(file, buffer_bytes(&entry->chunk), tape_kind_is_doubled(entry->kind),
                               err);
            *samples += ok ? entry->samples : 0;
        }
    }
    buffer_free(&totals);
    return ok && tape_file_flush(file, err);
}

bool flight_write(const struct flight *flight, struct chunk_packer *packer, struct tape_file *file,
                  uint64_t *samples, struct error *err)
{
    *samples = 0;
    for (const struct kept_segment *segment = flight->oldest; segment; segment = segment->next)
        if (!write_segment(segment, packer, file, samples, err))
            return false;
    return true;
}

uint64_t flight_bytes(const struct flight *flight)
{
    return flight->tape_bytes;
}

uint64_t flight_segment_bytes(const struct flight *flight)
{
    return flight->newest->tape_bytes;
}

uint32_t flight_oldest_segment(const struct flight *flight)
{
    return flight->oldest->segment_totals.segment;
}

bool flight_was_squeezed(const struct flight *flight)
{
    return flight->squeezed;
}
