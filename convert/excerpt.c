#include "convert/excerpt.h"

#include <math.h>

#include "format/support/units.h"

#define TOTALS_BUDGET_BYTES (4 * MIB)
/* Totals are written about once a second. Older ones say little of the CPU time at a moment. */
#define FRESH_TOTALS_NS (3 * NS_PER_S)

void excerpt_choose_chunks(const struct excerpt *excerpt, tape_chunks *chunks)
{
    size_t kept = 0;

    if (!excerpt->end_chunk)
        return;
    array_each (chunk, chunks) {
        const struct chunk_header *header = &chunk->chunk.header;

        if (header->recording == excerpt->recording &&
            (header->segment == excerpt->segment || header->kind == TAPE_BUNDLE))
            chunks->items[kept++] = *chunk;
    }
    chunks->count = kept;
}

static bool has_one_segment(const tape_chunks *chunks, uint64_t recording)
{
    const struct chunk_header *first = NULL;

    array_each (chunk, chunks) {
        const struct chunk_header *header = &chunk->chunk.header;

        if (header->recording != recording || header->kind == TAPE_BUNDLE)
            continue;
        first = first ?: header;
        if (header->segment != first->segment)
            return false;
    }
    return first;
}

/* Without what they point to. */
struct totals_around {
    struct tape_totals before, after, last;
};

static struct totals_around find_totals(const tape_chunks *chunks, uint64_t recording,
                                        struct tape_gap span)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct totals_around found = {0};

    array_each (at, chunks) {
        struct tape_totals totals = {0};
        size_t budget_bytes = TOTALS_BUDGET_BYTES;
        struct bytes payload;
        struct error ignored;

        if (at->broken || at->chunk.header.recording != recording ||
            at->chunk.header.kind != TAPE_TOTALS || at->chunk.payload_bytes > TOTALS_BUDGET_BYTES)
            continue;
        if (chunk_unpack(unpacker, at->file->fd, &at->chunk, &payload, &ignored) &&
            wire_decode(&tape_totals_schema, payload, &totals, &budget_bytes, &ignored)) {
            found.before = totals.time_ns <= span.from_ns ? totals : found.before;
            found.after = found.after.time_ns < span.to_ns ? totals : found.after;
            found.last = totals;
        }
        wire_free(&tape_totals_schema, &totals);
    }
    chunk_unpacker_free(unpacker);
    return found;
}

#define GROWTH(totals, member)                                                                     \
    ((totals).after.member - MIN((totals).before.member, (totals).after.member))

static void narrow_counts(struct recording *recording, const tape_chunks *chunks,
                          struct tape_gap span)
{
    struct totals_around totals = find_totals(chunks, recording->id, span);
    struct profile_health *health = &recording->health;
    uint64_t whole_ns = totals.last.user_ns + totals.last.system_ns;
    uint64_t part_ns = GROWTH(totals, user_ns) + GROWTH(totals, system_ns);
    uint64_t before_ns = MAX(totals.before.time_ns, recording->first_ns);
    bool is_timely = span.from_ns <= before_ns + FRESH_TOTALS_NS &&
                     totals.after.time_ns <= span.to_ns + FRESH_TOTALS_NS;

    health->samples_filtered = GROWTH(totals, samples_filtered);
    health->samples_lost = GROWTH(totals, samples_lost);
    health->samples_lost_output = GROWTH(totals, samples_lost_output);
    health->side_band_lost = GROWTH(totals, side_band_lost);
    health->throttles = GROWTH(totals, throttles);
    health->throttled_ns = GROWTH(totals, throttled_ns);
    if (!is_timely || !part_ns || part_ns > whole_ns || totals.after.time_ns <= before_ns) {
        health->charged_ns = 0;
        return;
    }

    /* The totals enclose the span, and so count a little more than it has. */
    double share =
        fmin((double)(span.to_ns - span.from_ns) / (double)(totals.after.time_ns - before_ns), 1);

    health->charged_ns = (uint64_t)fmin(
        (double)health->charged_ns * share * (double)part_ns / (double)whole_ns, (double)INT64_MAX);
}

static void narrow_extent(struct recording *recording, struct tape_gap span)
{
    struct profile_health *health = &recording->health;
    size_t kept = 0;

    if (span.to_ns < recording->last_ns && health->unfinished) {
        health->unfinished = false;
        recording->unfinished_file = NULL;
        health->complete = !health->damaged_bytes && !health->chunks_missing;
    }
    array_each (doubt, &health->doubts)
        if (doubt->from_ns <= span.to_ns && doubt->to_ns >= span.from_ns)
            health->doubts.items[kept++] = *doubt;
    health->doubts.count = kept;
    recording->first_ns = span.from_ns;
    recording->last_ns = span.to_ns;
}

static uint64_t on_tape_clock(const struct recording *recording, uint64_t since_epoch_ns)
{
    uint64_t start_ns = recording_realtime_ns(recording);

    return recording->first_ns + MIN(since_epoch_ns - MIN(since_epoch_ns, start_ns),
                                     recording->last_ns - recording->first_ns);
}

/* Keeps the batches that the excerpt asks for, and gives the time that they stand for. */
static struct tape_gap keep_batches(const struct excerpt *excerpt, struct recording *recording)
{
    struct tape_gap window = {recording->first_ns, recording->last_ns};
    size_t kept = 0;

    if (excerpt->to_ns)
        window = (struct tape_gap){on_tape_clock(recording, excerpt->from_ns),
                                   on_tape_clock(recording, excerpt->to_ns)};

    struct tape_gap span = window;

    array_each (batch, &recording->batches) {
        const struct chunk_header *header = &batch->chunk.header;

        if (excerpt->end_chunk && header->sequence < excerpt->first_chunk)
            span.from_ns = MAX(span.from_ns, header->last_ns);
        else if (excerpt->end_chunk && header->sequence >= excerpt->end_chunk)
            span.to_ns = MIN(span.to_ns, header->first_ns);
        else if (!excerpt->to_ns ||
                 (header->first_ns <= window.to_ns && header->last_ns >= window.from_ns))
            recording->batches.items[kept++] = *batch;
    }
    recording->batches.count = kept;
    array_each (batch, &recording->batches) {
        if (batch->chunk.header.count) {
            span.from_ns = MIN(span.from_ns, batch->chunk.header.first_ns);
            span.to_ns = MAX(span.to_ns, batch->chunk.header.last_ns);
        }
    }
    span.to_ns = MAX(span.to_ns, span.from_ns);
    return span;
}

void excerpt_narrow(const struct excerpt *excerpt, const tape_chunks *chunks,
                    struct recording *recording)
{
    size_t count = recording->batches.count;

    if ((!excerpt->end_chunk && (!excerpt->to_ns || recording_off_cpu_event(recording))) ||
        !has_one_segment(chunks, recording->id))
        return;

    struct tape_gap span = keep_batches(excerpt, recording);

    if (recording->batches.count == count)
        return;
    narrow_counts(recording, chunks, span);
    narrow_extent(recording, span);
}
