/* An interpreter's frames at the end of a sample, and the records that describe their code. */
#pragma once

#include "format/interpreted/words.h"
#include "format/kernel_record.h"

enum {
    RECORD_INTERPRETED_CODE = 0x1003, /* in the side-band */
    SAMPLE_HAS_FRAMES = 1 << 10,      /* in its misc */
};

/* The sample's last word is the number of words before it, with this if the root is missing. */
#define FRAMES_ARE_CUT (UINT64_C(1) << 32)

struct interpreted_frames {
    struct bytes words; /* the root first */
    bool is_cut;
};

/* It has no words unless the sample has frames. */
static inline struct interpreted_frames interpreted_frames_of(const struct kernel_record *sample)
{
    size_t size = sample->body.size / sizeof(uint64_t);

    if (!(sample->misc & SAMPLE_HAS_FRAMES) || !size)
        return (struct interpreted_frames){0};

    uint64_t last = word_at(sample->body, size - 1);
    size_t count = (uint32_t)last;

    if (count >= size || count > INTERPRETED_MAX_WORDS)
        return (struct interpreted_frames){0};
    return (struct interpreted_frames){
        {sample->body.data + (size - 1 - count) * sizeof last, count * sizeof last},
        (last & FRAMES_ARE_CUT) != 0};
}

static inline uint64_t frame_code_id(uint64_t word)
{
    return word >> FRAME_PLACE_BITS;
}

/* `description` is the heading and its rest, without what follows them in `bytes`. */
static inline bool code_description_parse(struct bytes bytes, struct code_heading *heading,
                                          struct bytes *description)
{
    struct cursor cursor = cursor_over(bytes);

    heading->id = cursor_u64(&cursor);
    heading->interpreter = cursor_u32(&cursor);
    heading->size = cursor_u32(&cursor);
    cursor_skip(&cursor, heading->size);
    *description = (struct bytes){bytes.data, cursor.offset};
    return !cursor.failed;
}
