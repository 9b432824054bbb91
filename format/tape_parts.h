/* What a tape holds and when it was recorded, found without unpacking its samples. */
#pragma once

#include "format/input_file.h"
#include "format/tape.h"

/* The piece of one segment that is in one file. */
struct tape_part {
    uint64_t recording;
    uint32_t segment;
    uint32_t first_chunk, end_chunk; /* the sequence numbers of its samples */
    uint64_t samples;
    bool closed;
    uint64_t from_ns, to_ns; /* since the epoch; both 0 if its header is lost, or does not say */
    char *host;
    string_array labels;
};

typedef ARRAY(struct tape_part) tape_part_array;

/*
 * Appends the parts of a tape. Unless `thorough`, a file that begins and ends as one closed segment
 * is believed, and only its ends are read.
 */
bool tape_parts_read(const struct input_file *file, bool thorough, tape_part_array *parts,
                     struct error *err);
void tape_parts_free(tape_part_array *parts);

/* Whether a recorder is writing to it. */
bool tape_is_being_written(const struct input_file *file);
