#include "record/output/segment_totals.h"

static const size_t count_offsets[] = {
    offsetof(struct tape_totals, samples_kept),   offsetof(struct tape_totals, samples_filtered),
    offsetof(struct tape_totals, samples_lost),   offsetof(struct tape_totals, samples_lost_output),
    offsetof(struct tape_totals, side_band_lost), offsetof(struct tape_totals, throttles),
    offsetof(struct tape_totals, throttled_ns),   offsetof(struct tape_totals, user_ns),
    offsetof(struct tape_totals, system_ns),
};

static uint64_t count_at(const struct tape_totals *totals, size_t offset)
{
    return *(const uint64_t *)((const char *)totals + offset);
}

static void set_count_at(struct tape_totals *totals, size_t offset, uint64_t count)
{
    *(uint64_t *)((char *)totals + offset) = count;
}

static void take_counts(struct tape_totals *base, const struct tape_totals *totals)
{
    for (size_t i = 0; i < COUNT_OF(count_offsets); i++)
        set_count_at(base, count_offsets[i], count_at(totals, count_offsets[i]));
}

struct segment_totals segment_totals_next_segment(const struct segment_totals *segment_totals,
                                                  const struct tape_totals *totals)
{
    struct segment_totals next = {.recording = segment_totals->recording,
                                  .segment = segment_totals->segment + 1};

    take_counts(&next.base, totals);
    next.base.time_ns = totals->time_ns;
    return next;
}

void segment_totals_drop_until(struct segment_totals *segment_totals,
                               const struct tape_totals *totals)
{
    take_counts(&segment_totals->base, totals);
    segment_totals->base.first_sample_chunk = totals->chunk_counts.items[TAPE_SAMPLES];
    segment_totals->base.kept_from_ns = totals->time_ns;
}

void segment_totals_pack(struct segment_totals *segment_totals, const struct tape_totals *totals,
                         struct chunk_packer *packer, struct buffer *chunk)
{
    const struct tape_totals *base = &segment_totals->base;
    struct tape_totals share = {0};
    struct buffer payload = {0};

    wire_copy(&tape_totals_schema, totals, &share);
    for (size_t i = 0; i < COUNT_OF(count_offsets); i++) {
        uint64_t count = count_at(totals, count_offsets[i]);

        /* CPU time can step back, when a process is reaped by one outside the target. */
        set_count_at(&share, count_offsets[i],
                     count - MIN(count, count_at(base, count_offsets[i])));
    }
    /* A gap in the dropped part of a segment stays: it puts later names in doubt too. */
    size_t gap_count = 0;

    array_each (gap, &share.gaps)
        if (gap->to_ns >= base->time_ns)
            share.gaps.items[gap_count++] = *gap;
    share.gaps.count = gap_count;
    share.first_sample_chunk = base->first_sample_chunk;
    share.kept_from_ns = base->kept_from_ns;
    share.chunk_counts.items[TAPE_TOTALS] = segment_totals->sequence + 1;

    struct chunk_header header = {
        .format = CHUNK_FORMAT_TAPE,
        .kind = TAPE_TOTALS,
        .recording = segment_totals->recording,
        .segment = segment_totals->segment,
        .sequence = segment_totals->sequence++,
        .first_ns = totals->time_ns,
        .last_ns = totals->time_ns,
    };

    wire_encode(&tape_totals_schema, &share, &payload);
    chunk->size = 0;
    chunk_pack(packer, &header, buffer_bytes(&payload), chunk);
    buffer_free(&payload);
    wire_free(&tape_totals_schema, &share);
}
