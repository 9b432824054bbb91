/*
 * Codes the records of a sample chunk against those before them, ahead of zstd, and without loss.
 * A time becomes its distance from the expected one, a stack copy the words that changed since the
 * thread's last, and most words a single byte. doc/tape-format.md has the bytes.
 */
#pragma once

#include "format/kernel_record.h"

/* Where each event's samples have their stack. Immutable, so threads may share it. */
struct sample_layouts;

/* Copies what it needs. */
struct sample_layouts *sample_layouts_new(const struct tape_header *header) NEVER_NULL;
void sample_layouts_free(struct sample_layouts *layouts);

/* Builds one chunk at a time. */
struct sample_encoder;

struct sample_encoder *sample_encoder_new(void) NEVER_NULL;
void sample_encoder_free(struct sample_encoder *encoder);
/* Takes any record. Layouts that do not fit it cost only size. */
void sample_encoder_put(struct sample_encoder *encoder, const struct sample_layouts *layouts,
                        const struct kernel_record *record);
/* Of the payload so far. */
size_t sample_encoder_size(const struct sample_encoder *encoder);
/* Appends the chunk's payload to `out`, and starts the next chunk. */
void sample_encoder_finish(struct sample_encoder *encoder, struct buffer *out);

/* One decoder serves one thread. */
struct sample_decoder;

struct sample_decoder *sample_decoder_new(void) NEVER_NULL;
void sample_decoder_free(struct sample_decoder *decoder);
void sample_decoder_start_chunk(struct sample_decoder *decoder);
/*
 * kernel_record_next() for a sample chunk, coded or plain: gives each record as the kernel wrote
 * it. Its body lasts until the next call.
 */
bool sample_decoder_next(struct sample_decoder *decoder, struct cursor *records,
                         struct kernel_record *record);
