/* Tapes, as a source for the two passes. */
#pragma once

#include "convert/input/recording.h"

/* A chunk that some file holds, or once held. */
struct tape_chunk {
    struct chunk chunk;
    const struct input_file *file;
    uint64_t damage_after_bytes; /* up to the next good chunk; for a file's first, also before it */
    bool broken;                 /* only its header can be believed */
};

/* The chunks of any number of files. A zeroed one is empty. */
typedef ARRAY(struct tape_chunk) tape_chunks;

/* Adds the chunks of `file`, which must outlive the recordings. Fails if it is no tape. */
bool tape_source_add(tape_chunks *chunks, const struct input_file *file,
                     const struct console *console, struct error *err);

/*
 * Reads all but the samples, and appends one recording for each id, however its chunks were spread
 * or repeated. Damage goes into the health; only a failure to read is an error.
 */
bool tape_source_read(tape_chunks *chunks, recording_list *recordings, struct error *err);
