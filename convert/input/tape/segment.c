#include "convert/input/tape/segment.h"

#include "format/support/units.h"

/* Rings are copied in turn, so a chunk's records may be this much older than the last chunk's. */
#define CHUNK_DISORDER_NS (2 * NS_PER_S)

/* The header of a chunk whose payload is lost, or NULL. */
static const struct chunk_header *lost_header(struct chunk_run run, enum tape_kind kind,
                                              uint32_t sequence)
{
    const struct tape_chunk *all = run.first;
    size_t count = (size_t)(run.end - run.first);
    size_t at = first_index_where(i, count,
                                  all[i].chunk.header.kind != kind
                                      ? all[i].chunk.header.kind > kind
                                      : all[i].chunk.header.sequence >= sequence);

    return at < count && all[at].chunk.header.kind == kind &&
                   all[at].chunk.header.sequence == sequence
               ? &all[at].chunk.header
               : NULL;
}

/* The chunks of one kind from `first` up to `end` are missing between `before` and `after`. */
static void note_missing(const struct segment *segment, struct recording *recording,
                         struct chunk_run run, enum tape_kind kind, uint64_t first, uint64_t end,
                         const struct tape_chunk *before, const struct tape_chunk *after)
{
    const struct chunk_header *exact =
        end - first == 1 ? lost_header(run, kind, (uint32_t)first) : NULL;
    struct tape_gap gap = {
        before ? earlier_by(before->chunk.header.last_ns, CHUNK_DISORDER_NS)
               : segment->known_from_ns,
        after ? later_by(after->chunk.header.first_ns, CHUNK_DISORDER_NS) : segment->end_ns,
    };

    if (exact)
        gap = (struct tape_gap){exact->first_ns, exact->last_ns};
    gap.from_ns = MIN(gap.from_ns, gap.to_ns);
    recording->health.chunks_missing += end - first;
    recording->damaged_file = recording->damaged_file ?: segment->file_name;
    if (kind == TAPE_SAMPLES)
        array_push(&recording->sample_gaps, gap);
    if (kind == TAPE_SIDE_BAND)
        recording_add_doubt(recording, gap.from_ns, gap.to_ns);
}

void segment_find_missing(const struct segment *segment, struct recording *recording,
                          struct chunk_run run, enum tape_kind kind, const tape_chunks *found)
{
    const u32_array *counts = &segment->totals.chunk_counts;
    uint64_t next = kind == TAPE_SAMPLES ? segment->totals.first_sample_chunk : 0;
    uint64_t end = kind == TAPE_SIDE_BAND ? segment->side_band_needed : 0;
    const struct tape_chunk *before = NULL;

    if (kind < counts->count)
        end = MAX(end, counts->items[kind]);
    array_each (chunk, found) {
        if (chunk->chunk.header.sequence > next)
            note_missing(segment, recording, run, kind, next, chunk->chunk.header.sequence, before,
                         chunk);
        next = MAX(next, (uint64_t)chunk->chunk.header.sequence + 1);
        before = chunk;
    }
    if (end > next)
        note_missing(segment, recording, run, kind, next, end, before, NULL);
}
