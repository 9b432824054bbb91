/* The codes of a sample chunk, and what its encoder and its decoder both remember. */
#pragma once

#include "format/sample_delta.h"

/* A record type that the kernel does not use. */
enum { RECORD_CODED = 0x1002 };

/* Bytes of one sort stand together, where zstd finds their statistics. */
enum stream { STREAM_CODES, STREAM_NUMBERS, STREAM_LOW, STREAM_HIGH, STREAM_COUNT };

/* A record's first code. */
enum { FORM_BYTES, FORM_TRAILED, FORM_SAMPLE, FORM_STACK, FORM_NEW_ORIGIN = 4 };

enum {
    WORD_BYTES = sizeof(uint64_t),
    MAX_BODY_WORDS = UINT16_MAX / WORD_BYTES - 1,
    SLOT_COUNT = 32,
    SLOT_WORDS = 8192,
    LOG_WORDS = 1 << 17,
    REGION_COUNT = 32,
    REGION_BYTES = 3,
    MISSES_TO_MOVE = 2,
};

/* A word's code. Each stands for a range that ends at the next. */
enum {
    CODE_GUESSED,
    CODE_KNOWN,
    CODE_BYTE,
    CODE_NEW, /* of 2 to 8 bytes */
    CODE_SMALL = CODE_NEW + 7,
    CODE_IN_REGION = 32,
    CODE_LISTED = CODE_IN_REGION + REGION_COUNT * REGION_BYTES,
    CODE_RECENT = 224,
    SMALL_WORDS = CODE_IN_REGION - CODE_SMALL,
    LIST_WORDS = (CODE_RECENT - CODE_LISTED) * 256,
    RECENT_WORDS = 256 - CODE_RECENT,
};

/* A sample starts with its id, address, task, time and CPU; others end in task, time, CPU, id. */
enum { SAMPLE_ID, SAMPLE_IP, SAMPLE_TASK, SAMPLE_TIME, SAMPLE_CPU, SAMPLE_START_WORDS };
enum { TRAILER_TASK, TRAILER_TIME, TRAILER_CPU, TRAILER_ID, TRAILER_WORDS };
enum { ORIGIN_ID, ORIGIN_TASK, ORIGIN_CPU, ORIGIN_WORDS };

/* Places in the log, which count on past its size. `guess` is always below `end`. */
struct trail {
    uint32_t end, guess, misses;
};

/* Together, so that using one costs a single cache miss. */
struct listed_word {
    uint64_t word;
    uint32_t sequel; /* where the log went on after it */
    uint32_t seen;   /* where in the log the encoder last noticed it */
};

struct sample_model {
    uint64_t time_ns, step_ns;
    uint64_t origin[ORIGIN_WORDS];
    uint64_t regions[REGION_COUNT];
    struct trail trail;
    uint32_t record_start; /* in the log */
    uint32_t list_count, field_count;
    bool slot_is_used[SLOT_COUNT];

    /* Only what the counts above cover is of this chunk, so a new one need not clear the rest. */
    uint64_t fields[MAX_BODY_WORDS]; /* the last word outside a stack at each position */
    uint64_t log[LOG_WORDS];
    struct listed_word list[LIST_WORDS];
    uint64_t slots[SLOT_COUNT][SLOT_WORDS];
};

static inline void model_reset(struct sample_model *model, uint64_t step_ns)
{
    memset(model, 0, offsetof(struct sample_model, fields));
    memset(model->log, 0, (size_t)RECENT_WORDS * WORD_BYTES);
    model->trail.end = RECENT_WORDS;
    model->step_ns = step_ns;
}

/* Stack words by their address. */
static inline uint64_t *model_slot(struct sample_model *model, size_t slot)
{
    if (!model->slot_is_used[slot])
        memset(model->slots[slot], 0, sizeof model->slots[slot]);
    model->slot_is_used[slot] = true;
    return model->slots[slot];
}

static inline void model_know_fields(struct sample_model *model, size_t count)
{
    while (model->field_count < count)
        model->fields[model->field_count++] = 0;
}

/* The first guess is that a record goes as the last one did. */
static inline void model_start_fields(struct sample_model *model, size_t count)
{
    model_know_fields(model, count);
    model->trail.guess = MIN(model->record_start, model->trail.end - 1);
    model->trail.misses = MISSES_TO_MOVE;
    model->record_start = model->trail.end;
}

/* One wrong guess may be a variable in a frame that is otherwise as before; more are not. */
static inline void trail_use_listed(struct trail *trail, struct listed_word *listed)
{
    trail->guess = trail->misses >= MISSES_TO_MOVE ? listed->sequel : trail->guess;
    listed->sequel = trail->end + 1;
}

static inline size_t region_of(uint64_t word)
{
    return (word >> 8 * REGION_BYTES) * UINT64_C(0x9e3779b97f4a7c15) >> 59;
}

static inline void model_add_new(struct sample_model *model, const struct trail *trail,
                                 uint64_t word)
{
    model->regions[region_of(word)] = word;
    if (model->list_count < LIST_WORDS)
        model->list[model->list_count++] = (struct listed_word){word, trail->end + 1, trail->end};
}
