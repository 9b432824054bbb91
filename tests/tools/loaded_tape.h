/* A short, undamaged tape in memory, for tools that play it to the recorder's code again. */
#pragma once

#include "format/chunk.h"
#include "record/mask/address_spaces.h"

struct loaded_chunk {
    struct chunk_header header;
    struct buffer payload;
    ARRAY(struct kernel_record) records; /* of side-band or samples, decoded */
};

/* It lasts until the program ends. */
struct loaded_tape {
    struct tape_header header; /* the last */
    ARRAY(struct loaded_chunk) chunks;
    struct address_spaces *spaces; /* for the whole time of the tape */
};

bool loaded_tape_read(struct loaded_tape *tape, const char *path, struct error *err);
/* NULL unless the record is a sample. */
const struct tape_event *loaded_tape_event(const struct loaded_tape *tape,
                                           const struct kernel_record *record);
