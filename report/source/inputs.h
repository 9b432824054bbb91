/* The profiles behind a report. One is open at a time, and each can be opened again. */
#pragma once

#include "report/source/sources.h"

/* An open profile, and how its rows and times become the merged profile's. */
struct input {
    const char *path;
    struct profile_reader *reader;
    struct profile *tables; /* merging leaves its events, and the counts of its rows */
    u32_array stack_rows;   /* empty if they are the same */
    uint32_t thread_offset;
    const struct sums *sums; /* in place of `reader`, if the source is a store */
    uint64_t realtime_ns;    /* of its time 0; 0 if unknown */
};

struct inputs;

/* The tables of each profile go into `merged`, which is zeroed, when it is first opened. */
struct inputs *inputs_new(const struct sources *sources, struct profile *merged);
void inputs_free(struct inputs *inputs);

/* The first openings must be in order. The result lasts until the next call. */
const struct input *inputs_open(struct inputs *inputs, size_t index, struct error *err);

size_t input_block_count(const struct input *input);
/* As profile_reader_block(). */
bool input_read_block(const struct input *input, size_t index, unsigned columns,
                      struct chunk_unpacker *unpacker, struct sample_block *block,
                      struct error *err);

/*
 * Once all have been opened: moves the recordings to the merged profile's time, whose 0 is the
 * earliest of theirs. In a history, it joins the parts of each recording.
 */
void inputs_align_times(struct inputs *inputs);

/* What to add to the input's times, after inputs_align_times(). */
uint64_t input_time_shift_ns(const struct input *input, const struct profile *merged);
