/* A chunk on its way to the tape. */
#pragma once

#include "format/chunk.h"
#include "format/sample_delta.h"
#include "record/output/queue.h"

struct draft {
    struct chunk_header header;
    uint32_t records;
    struct buffer payload, packed;

    /* Only for samples. */
    struct sample_encoder *encoder;
    const struct sample_layouts *layouts;
    ARRAY(struct buffer) blocks; /* of records that have yet to be coded */
    struct queue *queue;         /* takes the blocks back */
};

/* These count the item's records in, too. `layouts` must last until the draft is cleared. */
void draft_add(struct draft *draft, const struct item *item);
void draft_add_samples(struct draft *draft, const struct sample_layouts *layouts,
                       const struct item *item);
/* Takes the item's block instead, and leaves the coding to whoever packs. */
void draft_defer_samples(struct draft *draft, const struct sample_layouts *layouts,
                         struct queue *queue, struct item *item);
/* Of the payload so far, without the blocks that have yet to be coded. */
size_t draft_size(const struct draft *draft);
/* Whether it should be packed before `next` is added. */
bool draft_is_full(const struct draft *draft, const struct item *next);

/* Once, for each content. */
void draft_pack(struct draft *draft, struct chunk_packer *packer);
/* Of a packed draft. Keeps its memory and its kind. */
void draft_clear(struct draft *draft);
void draft_free(struct draft *draft);
