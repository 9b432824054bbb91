#include "record/output/chunker.h"

#include "format/support/parallel.h"
#include "format/support/units.h"
#include "record/output/carry.h"
#include "record/output/draft_pool.h"
#include "record/output/tape_file.h"

enum {
    ZSTD_LEVEL = 3,
    /* For large chunks. It is up to 2.7 times as fast; stacks grow by 2%, and side-band shrinks. */
    QUICK_LEVEL = 1,
    LARGE_BYTES = 256 << 10,
    CORES_FOR_A_PACKER = 32,
};

/* What starts afresh at a cut. */
struct segment {
    uint32_t number;
    uint32_t chunk_counts[TAPE_KIND_END];
    uint64_t record_bytes, record_bytes_at_totals, snapshot_bytes;
    /* A chunk did not fit. Later ones may need it, so they are dropped too. */
    bool overflowed;
    bool nearly_full;
};

struct chunker {
    struct queue *queue;
    struct sink *sink;
    uint64_t recording;
    struct sample_layouts *layouts; /* of the last header */
    struct chunk_packer *packer, *quick_packer;
    struct draft_pool *pool; /* from the first time that the queue backs up */
    bool hurried;            /* the pool codes and packs samples, until all is next closed */

    struct segment segment;
    struct draft side_band, samples;
    uint64_t samples_kept, samples_dropped;
    bool may_cut;
    struct carry carry;
};

struct chunker *chunker_new(struct queue *queue, struct sink *sink, uint64_t recording,
                            bool may_cut)
{
    struct chunker *chunker = NEW(struct chunker);

    chunker->queue = queue;
    chunker->sink = sink;
    chunker->recording = recording;
    chunker->may_cut = may_cut;
    chunker->packer = chunk_packer_new(ZSTD_LEVEL);
    chunker->quick_packer = chunk_packer_new(QUICK_LEVEL);
    chunker->side_band.header.kind = TAPE_SIDE_BAND;
    chunker->samples.header.kind = TAPE_SAMPLES;
    return chunker;
}

void chunker_free(struct chunker *chunker)
{
    if (!chunker)
        return;
    carry_free(&chunker->carry);
    draft_pool_free(chunker->pool);
    draft_free(&chunker->side_band);
    draft_free(&chunker->samples);
    chunk_packer_free(chunker->packer);
    chunk_packer_free(chunker->quick_packer);
    sample_layouts_free(chunker->layouts);
    free(chunker);
}

static void number(const struct chunker *chunker, struct draft *draft)
{
    const struct segment *segment = &chunker->segment;
    struct chunk_header *header = &draft->header;

    header->format = CHUNK_FORMAT_TAPE;
    header->recording = chunker->recording;
    header->segment = segment->number;
    header->sequence = segment->chunk_counts[header->kind];
    if (header->kind == TAPE_SAMPLES) {
        header->sequence += (uint32_t)draft_pool_count(chunker->pool);
        header->side_band_count = segment->chunk_counts[TAPE_SIDE_BAND];
    }
}

static uint64_t tape_bytes(const struct draft *draft)
{
    return draft->packed.size * (tape_kind_is_doubled(draft->header.kind) ? 2 : 1);
}

static bool fits(const struct chunker *chunker, const struct draft *draft)
{
    return tape_bytes(draft) <= sink_room_bytes(chunker->sink);
}

static bool put(struct chunker *chunker, const struct draft *draft, struct error *err)
{
    struct segment *segment = &chunker->segment;
    enum tape_kind kind = draft->header.kind;

    segment->chunk_counts[kind]++;
    if (kind == TAPE_SNAPSHOT)
        segment->snapshot_bytes = MAX(segment->snapshot_bytes, tape_bytes(draft));
    else if (kind != TAPE_HEADER)
        segment->record_bytes += tape_bytes(draft);
    chunker->samples_kept += draft->header.count;
    return sink_put(chunker->sink, kind, buffer_bytes(&draft->packed), draft->header.count, err);
}

/* As many of a packed draft's records as there is room for. */
static bool put_records(struct chunker *chunker, struct draft *draft, struct error *err)
{
    uint32_t offered = draft->header.count;

    if (chunker->segment.overflowed)
        draft_clear(draft);
    while (draft->records && !fits(chunker, draft)) {
        chunker->segment.overflowed = true;
        draft_keep_first_half(draft);
        draft_pack(draft, chunker->packer);
    }
    chunker->samples_dropped += offered - draft->header.count;

    bool ok = !draft->records || put(chunker, draft, err);

    draft_clear(draft);
    return ok;
}

static bool close_draft(struct chunker *chunker, struct draft *draft, struct error *err)
{
    if (!draft->records)
        return true;
    number(chunker, draft);
    draft_pack(draft, draft_size(draft) < LARGE_BYTES ? chunker->packer : chunker->quick_packer);
    return put_records(chunker, draft, err);
}

/* Side-band goes before the samples that need it. */
static bool close_all(struct chunker *chunker, struct error *err)
{
    bool ok = close_draft(chunker, &chunker->side_band, err);

    while (ok && draft_pool_count(chunker->pool))
        ok = put_records(chunker, draft_pool_take(chunker->pool), err);
    chunker->hurried = false;
    return ok && close_draft(chunker, &chunker->samples, err);
}

static bool close_full_samples(struct chunker *chunker, struct error *err)
{
    if (!chunker->hurried)
        return close_all(chunker, err);
    if (!close_draft(chunker, &chunker->side_band, err) ||
        (draft_pool_is_full(chunker->pool) &&
         !put_records(chunker, draft_pool_take(chunker->pool), err)))
        return false;
    number(chunker, &chunker->samples);
    draft_pool_add(chunker->pool, &chunker->samples);
    return true;
}

static void hurry(struct chunker *chunker)
{
    if (!chunker->pool)
        chunker->pool = draft_pool_new(MAX(usable_cores() / CORES_FOR_A_PACKER, 2), QUICK_LEVEL);
    chunker->hurried = chunker->pool != NULL;
}

static bool add_samples(struct chunker *chunker, struct item *item, struct error *err)
{
    if (!chunker->hurried && queue_is_behind(chunker->queue))
        hurry(chunker);
    if (draft_is_full(&chunker->samples, item) && !close_full_samples(chunker, err))
        return false;
    if (chunker->hurried)
        draft_defer_samples(&chunker->samples, chunker->layouts, chunker->queue, item);
    else
        draft_add_samples(&chunker->samples, chunker->layouts, item);
    return true;
}

static bool add_side_band(struct chunker *chunker, const struct item *item, struct error *err)
{
    struct draft *draft = &chunker->side_band;

    if (draft_is_full(draft, item) && !close_draft(chunker, draft, err))
        return false;
    draft_add(draft, item);
    return true;
}

static bool add_message(struct chunker *chunker, enum tape_kind kind, const struct item *item,
                        struct error *err)
{
    struct draft draft = {.header.kind = (uint16_t)kind};
    bool ok;

    draft_add(&draft, item);
    number(chunker, &draft);
    draft_pack(&draft, chunker->packer);
    if (fits(chunker, &draft)) {
        ok = put(chunker, &draft, err);
    } else if (draft.header.sequence) {
        /* The samples that wait came before it, and may still fit. */
        ok = close_all(chunker, err);
        chunker->segment.overflowed = true;
    } else {
        error_set(err, 0, false, "the %s needs %s, and --max-size leaves it %s",
                  tape_kind_name(kind), format_size(tape_bytes(&draft)).text,
                  format_size(sink_room_bytes(chunker->sink)).text);
        ok = fail_advice(err, "raise --max-size.");
    }
    draft_free(&draft);
    return ok;
}

static bool add_header(struct chunker *chunker, const struct item *item, struct error *err)
{
    /* No draft may still need the old layouts. */
    if (!close_all(chunker, err))
        return false;

    struct tape_header header = {0};
    size_t budget_bytes = SIZE_MAX;
    bool ok =
        wire_decode(&tape_header_schema, buffer_bytes(&item->data), &header, &budget_bytes, err);

    sample_layouts_free(chunker->layouts);
    chunker->layouts = sample_layouts_new(&header);
    wire_free(&tape_header_schema, &header);
    return ok && add_message(chunker, TAPE_HEADER, item, err);
}

static bool add_totals(struct chunker *chunker, const struct item *item, struct error *err)
{
    struct segment *segment = &chunker->segment;

    if (!close_all(chunker, err))
        return false;

    struct tape_totals totals = *item->totals;

    totals.closed = item->type != ITEM_TOTALS;
    totals.samples_kept = chunker->samples_kept;
    totals.samples_lost += chunker->samples_dropped;
    totals.samples_lost_output += chunker->samples_dropped;
    totals.chunk_counts = (u32_array){segment->chunk_counts, TAPE_KIND_END};

    /* Ending before a chunk fails to fit loses no sample, and leaves room for the last snapshot. */
    uint64_t expected_bytes = segment->record_bytes - segment->record_bytes_at_totals;

    segment->nearly_full |= sink_room_bytes(chunker->sink) <=
                            expected_bytes + expected_bytes / 4 + segment->snapshot_bytes + KIB;
    segment->record_bytes_at_totals = segment->record_bytes;
    if (!sink_put_totals(chunker->sink, &totals, err))
        return false;
    if (item->save)
        sink_save(chunker->sink);
    return true;
}

static bool add_context(struct chunker *chunker, const struct item *item, struct error *err)
{
    return item->type == ITEM_SIDE_BAND ? add_side_band(chunker, item, err)
                                        : add_message(chunker, TAPE_SNAPSHOT, item, err);
}

static bool open_next_segment(struct chunker *chunker, const struct item *cut, struct error *err)
{
    chunker->segment = (struct segment){.number = chunker->segment.number + 1};

    bool ok = sink_next_segment(chunker->sink, err) && add_header(chunker, cut, err);

    array_each (item, &chunker->carry.items)
        ok = ok && add_context(chunker, item, err);
    carry_end_cut(&chunker->carry);
    carry_age(&chunker->carry, cut->totals->time_ns);
    return ok;
}

static bool add_item(struct chunker *chunker, struct item *item, struct error *err)
{
    switch (item->type) {
    case ITEM_SAMPLES:
        return add_samples(chunker, item, err);
    case ITEM_SIDE_BAND:
    case ITEM_SNAPSHOT:
        if (chunker->may_cut)
            carry_add(&chunker->carry, item);
        return add_context(chunker, item, err);
    case ITEM_HEADER:
        return add_header(chunker, item, err);
    case ITEM_BUNDLE:
        return sink_put_bundle(chunker->sink, item->group, buffer_bytes(&item->data), err);
    case ITEM_FORGET:
        sink_forget_bundle(chunker->sink, item->group);
        return true;
    case ITEM_TOTALS:
        carry_age(&chunker->carry, item->totals->time_ns);
        return add_totals(chunker, item, err);
    case ITEM_MARK:
        chunker->carry.cutting = true;
        return true;
    case ITEM_CUT:
        return add_totals(chunker, item, err) && open_next_segment(chunker, item, err);
    case ITEM_END:
        return add_totals(chunker, item, err) && sink_end(chunker->sink, err);
    }
    return true;
}

static void describe(const struct chunker *chunker, struct output_status *status)
{
    const struct segment *segment = &chunker->segment;
    uint64_t cut_bytes = sink_cut_bytes(chunker->sink);
    bool out_of_room = segment->overflowed || segment->nearly_full;

    status->segment = segment->number;
    status->full = out_of_room && cut_bytes == UINT64_MAX;
    /* A segment that is cut before it has records frees nothing, and the next would be the same. */
    status->wants_cut = !status->full && segment->record_bytes_at_totals &&
                        (out_of_room || segment->record_bytes >= cut_bytes);
    sink_count(chunker->sink, status);
}

void chunker_run(struct chunker *chunker)
{
    struct output_status status = {0};
    struct error err = {0};

    while (!status.ended) {
        struct item *item = queue_pop(chunker->queue);

        status.failed = status.failed || !add_item(chunker, item, &err);
        status.ended = item->type == ITEM_END;
        queue_release(chunker->queue, item);
        describe(chunker, &status);
        queue_report(chunker->queue, &status, &err);
    }
}
