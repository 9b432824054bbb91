#include "record/output/draft.h"

#include "format/task_delta.h"

enum {
    FULL_PAYLOAD_BYTES = 512 << 10,
    FULL_BLOCK_COUNT = 32,
    MAX_RECORDS = 60000,
};

static void count_in(struct draft *draft, const struct item *item)
{
    struct chunk_header *header = &draft->header;

    header->first_ns = draft->records ? MIN(header->first_ns, item->first_ns) : item->first_ns;
    header->last_ns = MAX(header->last_ns, item->last_ns);
    header->count += item->samples;
    draft->records += item->records;
}

void draft_add(struct draft *draft, const struct item *item)
{
    buffer_put(&draft->payload, item->data.data, item->data.size);
    count_in(draft, item);
}

static void count_in_samples(struct draft *draft, const struct sample_layouts *layouts,
                             const struct item *item)
{
    if (!draft->encoder)
        draft->encoder = sample_encoder_new();
    draft->layouts = layouts;
    count_in(draft, item);
}

static void encode(struct draft *draft, const struct buffer *block)
{
    struct cursor records = cursor_over(buffer_bytes(block));

    for (struct kernel_record record; kernel_record_next(&records, &record);)
        sample_encoder_put(draft->encoder, draft->layouts, &record);
}

void draft_add_samples(struct draft *draft, const struct sample_layouts *layouts,
                       const struct item *item)
{
    count_in_samples(draft, layouts, item);
    encode(draft, &item->data);
}

void draft_defer_samples(struct draft *draft, const struct sample_layouts *layouts,
                         struct queue *queue, struct item *item)
{
    count_in_samples(draft, layouts, item);
    draft->queue = queue;
    array_push(&draft->blocks, queue_borrow_block(queue, item));
}

size_t draft_size(const struct draft *draft)
{
    return draft->encoder ? sample_encoder_size(draft->encoder) : draft->payload.size;
}

bool draft_is_full(const struct draft *draft, const struct item *next)
{
    return draft_size(draft) >= FULL_PAYLOAD_BYTES || draft->blocks.count >= FULL_BLOCK_COUNT ||
           draft->records + next->records > MAX_RECORDS;
}

void draft_pack(struct draft *draft, struct chunk_packer *packer)
{
    array_each (block, &draft->blocks) {
        encode(draft, block);
        queue_return_block(draft->queue, *block);
    }
    draft->blocks.count = 0;
    if (draft->encoder) {
        draft->payload.size = 0;
        sample_encoder_finish(draft->encoder, &draft->payload);
    }

    struct buffer coded = {0};
    bool is_coded = draft->header.kind == TAPE_SIDE_BAND &&
                    task_delta_encode(buffer_bytes(&draft->payload), &coded);

    draft->packed.size = 0;
    chunk_pack(packer, &draft->header, buffer_bytes(is_coded ? &coded : &draft->payload),
               &draft->packed);
    buffer_free(&coded);
}

void draft_clear(struct draft *draft)
{
    draft->header = (struct chunk_header){.kind = draft->header.kind};
    draft->records = 0;
    draft->payload.size = 0;
}

void draft_free(struct draft *draft)
{
    array_each (block, &draft->blocks)
        buffer_free(block);
    array_free(&draft->blocks);
    sample_encoder_free(draft->encoder);
    buffer_free(&draft->payload);
    buffer_free(&draft->packed);
}
