#include "record/output/chunker.h"

#include "format/support/parallel.h"
#include "record/output/carry.h"
#include "record/output/draft_pool.h"
#include "record/output/segment_output.h"

enum {
    ZSTD_LEVEL = 3,
    /* For large chunks. It is up to 2.7 times as fast; stacks grow by 2%, and side-band shrinks. */
    QUICK_LEVEL = 1,
    LARGE_BYTES = 256 << 10,
    CORES_FOR_A_PACKER = 32,
    CHUNK_OVERHEAD_BYTES = 3 * CHUNK_HEADER_BYTES,
};

struct chunker {
    struct queue *queue;
    struct segment_output output;
    struct sample_layouts *layouts; /* of the last header */
    struct chunk_packer *packer, *quick_packer;
    struct draft_pool *pool; /* from the first time that the queue backs up */
    bool hurried;            /* the pool codes and packs samples, until all is next closed */

    struct draft side_band, samples;
    bool may_cut;
    struct carry carry;
};

struct chunker *chunker_new(struct queue *queue, struct sink *sink, uint64_t recording,
                            bool may_cut)
{
    struct chunker *chunker = NEW(struct chunker);

    chunker->queue = queue;
    chunker->output = (struct segment_output){sink, recording};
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
    segment_output_number(&chunker->output, draft,
                          draft == &chunker->samples ? draft_pool_count(chunker->pool) : 0);
}

static bool close_draft(struct chunker *chunker, struct draft *draft, struct error *err)
{
    if (!draft->records)
        return true;
    number(chunker, draft);
    draft_pack(draft, draft_size(draft) < LARGE_BYTES ? chunker->packer : chunker->quick_packer);
    return segment_output_put_records(&chunker->output, draft, err);
}

/* Side-band goes before the samples that need it. */
static bool close_all(struct chunker *chunker, struct error *err)
{
    bool ok = close_draft(chunker, &chunker->side_band, err);

    while (ok && draft_pool_count(chunker->pool))
        ok = segment_output_put_records(&chunker->output, draft_pool_take(chunker->pool), err);
    chunker->hurried = false;
    return ok && close_draft(chunker, &chunker->samples, err);
}

static bool close_full_samples(struct chunker *chunker, struct error *err)
{
    if (!chunker->hurried)
        return close_all(chunker, err);
    if (!close_draft(chunker, &chunker->side_band, err) ||
        (draft_pool_is_full(chunker->pool) &&
         !segment_output_put_records(&chunker->output, draft_pool_take(chunker->pool), err)))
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

/*
 * Whether the drafts might not fit any more with `bytes` added. Packing makes nothing much larger.
 */
static bool is_near_limit(const struct chunker *chunker, size_t bytes)
{
    return draft_size(&chunker->samples) + 2 * (draft_size(&chunker->side_band) + bytes) +
               CHUNK_OVERHEAD_BYTES >=
           sink_room_bytes(chunker->output.sink);
}

/* Chunks then get ever smaller, so that the one that finds no room holds next to nothing. */
static bool add_record_by_record(struct chunker *chunker, const struct item *item,
                                 struct error *err)
{
    struct cursor records = cursor_over(buffer_bytes(&item->data));
    struct kernel_record record;
    bool ok = !chunker->hurried || close_all(chunker, err);

    for (size_t start = 0; ok && kernel_record_next(&records, &record); start = records.offset) {
        struct item one = {.data = {item->data.data + start, records.offset - start},
                           .first_ns = item->first_ns,
                           .last_ns = item->last_ns,
                           .records = 1,
                           .samples = record.type == PERF_RECORD_SAMPLE};

        if (item->type == ITEM_SAMPLES)
            draft_add_samples(&chunker->samples, chunker->layouts, &one);
        else
            draft_add(&chunker->side_band, &one);
        if (!chunker->output.counts.overflowed && is_near_limit(chunker, CHUNK_OVERHEAD_BYTES))
            ok = close_all(chunker, err);
    }
    return ok;
}

static bool add_samples(struct chunker *chunker, struct item *item, struct error *err)
{
    if (draft_is_full(&chunker->samples, item) && !close_full_samples(chunker, err))
        return false;
    if (is_near_limit(chunker, item->data.size))
        return add_record_by_record(chunker, item, err);
    if (!chunker->hurried && queue_is_behind(chunker->queue))
        hurry(chunker);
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
    if (is_near_limit(chunker, item->data.size))
        return add_record_by_record(chunker, item, err);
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
    if (!draft.header.sequence || segment_output_fits(&chunker->output, &draft)) {
        ok = segment_output_put(&chunker->output, &draft, err);
    } else {
        /* The samples that wait came before it, and may still fit. */
        ok = close_all(chunker, err);
        chunker->output.counts.overflowed = true;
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
    return close_all(chunker, err) && segment_output_put_totals(&chunker->output, item, err);
}

static bool add_context(struct chunker *chunker, const struct item *item, struct error *err)
{
    return item->type == ITEM_SIDE_BAND ? add_side_band(chunker, item, err)
                                        : add_message(chunker, TAPE_SNAPSHOT, item, err);
}

static bool open_next_segment(struct chunker *chunker, const struct item *cut, struct error *err)
{
    bool ok = segment_output_next(&chunker->output, err) && add_header(chunker, cut, err);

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
        return sink_put_bundle(chunker->output.sink, item->group, buffer_bytes(&item->data), err);
    case ITEM_FORGET:
        sink_forget_bundle(chunker->output.sink, item->group);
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
        return add_totals(chunker, item, err) && sink_end(chunker->output.sink, err);
    }
    return true;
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
        segment_output_describe(&chunker->output, &status);
        queue_report(chunker->queue, &status, &err);
    }
}
