/* Reads the segments of one recording, and works out what is missing from them. */
#pragma once

#include "convert/input/tape_source.h"

/* Chunks in order of identity, repeats included. */
struct chunk_run {
    const struct tape_chunk *first, *end;
};

struct segment_reader;

struct segment_reader *segment_reader_new(struct recording *recording);

/* First the headers among all of its chunks; then its bundle, and each segment in order. */
bool segment_reader_headers(struct segment_reader *reader, struct chunk_run all, struct error *err);
bool segment_reader_bundle(struct segment_reader *reader, struct chunk_run run, struct error *err);
bool segment_reader_segment(struct segment_reader *reader, struct chunk_run run, struct error *err);

/* Completes the recording, and frees the reader. */
void segment_reader_finish(struct segment_reader *reader);
