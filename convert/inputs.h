/* The files named on the command line, and the recordings in them. */
#pragma once

#include "convert/excerpt.h"

struct inputs {
    struct input_file *files;
    size_t file_count;
    recording_list recordings; /* in order of their start */
    struct excerpt excerpt;    /* may be set before inputs_read() */
};

/* Opens the files, and checks nothing more. `inputs` needs inputs_free() even after a failure. */
bool inputs_open(struct inputs *inputs, const string_array *paths, struct error *err);
/* Reads all but the samples. */
bool inputs_read(struct inputs *inputs, const struct console *console, struct error *err);
void inputs_free(struct inputs *inputs);

/* The same for the same recordings. */
uint64_t inputs_id(const struct inputs *inputs);
