#include "record/output/segment_output.h"

#include "format/support/units.h"
#include "record/output/tape_file.h"

void segment_output_number(const struct segment_output *output, struct draft *draft, size_t earlier)
{
    const struct segment_counts *counts = &output->counts;
    struct chunk_header *header = &draft->header;

    header->format = CHUNK_FORMAT_TAPE;
    header->recording = output->recording;
    header->segment = counts->number;
    header->sequence = counts->chunk_counts[header->kind] + (uint32_t)earlier;
    if (header->kind == TAPE_SAMPLES)
        header->side_band_count = counts->chunk_counts[TAPE_SIDE_BAND];
}

static uint64_t tape_bytes(const struct draft *draft)
{
    return draft->packed.size * (tape_kind_is_doubled(draft->header.kind) ? 2 : 1);
}

bool segment_output_fits(const struct segment_output *output, const struct draft *draft)
{
    return tape_bytes(draft) <= sink_room_bytes(output->sink);
}

bool segment_output_put(struct segment_output *output, const struct draft *draft, struct error *err)
{
    struct segment_counts *counts = &output->counts;
    enum tape_kind kind = draft->header.kind;

    if (!segment_output_fits(output, draft)) {
        error_set(err, 0, false, "the %s needs %s, and --max-size leaves it %s",
                  tape_kind_name(kind), format_size(tape_bytes(draft)).text,
                  format_size(sink_room_bytes(output->sink)).text);
        return fail_advice(err, "raise --max-size.");
    }
    counts->chunk_counts[kind]++;
    if (kind == TAPE_SNAPSHOT)
        counts->snapshot_bytes = MAX(counts->snapshot_bytes, tape_bytes(draft));
    else if (kind != TAPE_HEADER)
        counts->record_bytes += tape_bytes(draft);
    output->samples_kept += draft->header.count;
    return sink_put(output->sink, kind, buffer_bytes(&draft->packed), draft->header.count, err);
}

bool segment_output_put_records(struct segment_output *output, struct draft *draft,
                                struct error *err)
{
    bool is_dropped = output->counts.overflowed |= !segment_output_fits(output, draft);
    bool ok = is_dropped || segment_output_put(output, draft, err);

    if (is_dropped)
        output->samples_dropped += draft->header.count;
    draft_clear(draft);
    return ok;
}

bool segment_output_put_totals(struct segment_output *output, const struct item *item,
                               struct error *err)
{
    struct segment_counts *counts = &output->counts;
    struct tape_totals totals = *item->totals;

    totals.closed = item->type != ITEM_TOTALS;
    totals.samples_kept = output->samples_kept;
    totals.samples_lost += output->samples_dropped;
    totals.samples_lost_output += output->samples_dropped;
    totals.chunk_counts = (u32_array){counts->chunk_counts, TAPE_KIND_END};

    /* Ending before a chunk fails to fit loses no sample, and leaves room for the last snapshot. */
    uint64_t expected_bytes = counts->record_bytes - counts->record_bytes_at_totals;

    counts->nearly_full |= sink_room_bytes(output->sink) <=
                           expected_bytes + expected_bytes / 4 + counts->snapshot_bytes + KIB;
    counts->record_bytes_at_totals = counts->record_bytes;
    if (!sink_put_totals(output->sink, &totals, err))
        return false;
    if (item->save)
        sink_save(output->sink);
    return true;
}

bool segment_output_next(struct segment_output *output, struct error *err)
{
    output->counts = (struct segment_counts){.number = output->counts.number + 1};
    return sink_next_segment(output->sink, err);
}

void segment_output_describe(const struct segment_output *output, struct output_status *status)
{
    const struct segment_counts *counts = &output->counts;
    uint64_t cut_bytes = sink_cut_bytes(output->sink);
    bool out_of_room = counts->overflowed || counts->nearly_full;

    status->segment = counts->number;
    status->full = out_of_room && cut_bytes == UINT64_MAX;
    /* A segment that is cut before it has records frees nothing, and the next would be the same. */
    status->wants_cut = !status->full && counts->record_bytes_at_totals &&
                        (out_of_room || counts->record_bytes >= cut_bytes);
    sink_count(output->sink, status);
}
