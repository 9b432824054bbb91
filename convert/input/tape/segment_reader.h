/* Reads the segments of one recording. */
#pragma once

#include "convert/input/tape/segment.h"

struct segment_reader;

struct segment_reader *segment_reader_new(struct recording *recording);

/* First the headers among all of its chunks; then its bundle, and each segment in order. */
bool segment_reader_headers(struct segment_reader *reader, struct chunk_run all, struct error *err);
bool segment_reader_bundle(struct segment_reader *reader, struct chunk_run run, struct error *err);
bool segment_reader_segment(struct segment_reader *reader, struct chunk_run run, struct error *err);

/* Completes the recording, and frees the reader. */
void segment_reader_finish(struct segment_reader *reader);
