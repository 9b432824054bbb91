/*
 * Codes each sample against those before it in its chunk, ahead of zstd, and without loss: its time
 * as a difference, and its stack copy as the words that changed since the thread's last one. zstd
 * cannot do the first, and is several times slower at the second. doc/tape-format.md has the bytes.
 */
#pragma once

#include "format/kernel_record.h"

/* Record types that the kernel does not use. Each stands for one PERF_RECORD_SAMPLE. */
enum { RECORD_TIME_DELTA = 0x1000, RECORD_STACK_DELTA };

static inline bool record_stands_for_sample(uint32_t type)
{
    return type == PERF_RECORD_SAMPLE || type == RECORD_TIME_DELTA || type == RECORD_STACK_DELTA;
}

struct sample_encoder;

struct sample_encoder *sample_encoder_new(void) NEVER_NULL;
void sample_encoder_free(struct sample_encoder *encoder);
/* Tells where the samples of each event id have their stack. Copies what it needs. */
void sample_encoder_learn(struct sample_encoder *encoder, const struct tape_header *header);
void sample_encoder_start_chunk(struct sample_encoder *encoder);
/* Appends a run of kernel records, none any longer than it was. Only samples are changed. */
void sample_encoder_put(struct sample_encoder *encoder, struct bytes records, struct buffer *out);

/* One decoder serves one thread. */
struct sample_decoder;

struct sample_decoder *sample_decoder_new(void) NEVER_NULL;
void sample_decoder_free(struct sample_decoder *decoder);
void sample_decoder_start_chunk(struct sample_decoder *decoder);
/*
 * kernel_record_next() for a sample chunk: gives each record as the kernel wrote it. A sample's
 * body lasts until the next call.
 */
bool sample_decoder_next(struct sample_decoder *decoder, struct cursor *records,
                         struct kernel_record *record);
