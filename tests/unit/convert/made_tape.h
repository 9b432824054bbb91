/* Writes tapes of recordings that never happened. */
#pragma once

#include "format/bundle.h"
#include "format/chunk.h"
#include "format/kernel_record.h"

/* An id's last digit says which event it is of. */
enum { MADE_CLOCK_ID = 1, MADE_OFF_CPU_ID, MADE_SIDE_BAND_ID, MADE_PERIOD_NS = 1000000 };

/* Each appends one kernel record. An origin without an id gets that of the fitting event. */
void made_fork(struct buffer *out, struct record_origin child, uint32_t pid, uint32_t tid);
void made_exit(struct buffer *out, struct record_origin origin);
void made_comm(struct buffer *out, struct record_origin origin, const char *name, bool exec);
void made_mmap(struct buffer *out, struct record_origin origin, const struct tape_mapping *mapping);
void made_lost(struct buffer *out, struct record_origin origin);
void made_switch(struct buffer *out, struct record_origin origin, uint16_t misc);
/* `chain` has `depth` addresses, leaf first, and is left out if the tape has no call graph. */
void made_sample(struct buffer *out, struct record_origin origin, uint16_t mode,
                 const uint64_t *chain, size_t depth, enum call_graph call_graph);

/* A mapping of a file that exists nowhere, with a build id made from its path. */
struct tape_mapping made_mapping(const char *path, uint64_t start, uint64_t size, uint64_t offset);

struct made_tape {
    struct tape_header header; /* for the caller to change before made_tape_header() */
    struct tape_totals totals; /* likewise, before made_tape_close() */
    uint64_t id;
    uint32_t segment;
    uint32_t sequences[TAPE_KIND_END];
    ARRAY(struct buffer) chunks;
    struct chunk_packer *packer;
};

void made_tape_init(struct made_tape *tape, enum call_graph call_graph);
void made_tape_add_off_cpu(struct made_tape *tape);
void made_tape_free(struct made_tape *tape);

/* Each adds one chunk. */
void made_tape_header(struct made_tape *tape);
void made_tape_reading(struct made_tape *tape, const struct tape_process *process);
void made_tape_bundle(struct made_tape *tape, const struct tape_bundle *bundle);
/* Empties `records`. */
void made_tape_records(struct made_tape *tape, enum tape_kind kind, struct buffer *records);
/* Ends the segment, and begins the next. */
void made_tape_close(struct made_tape *tape, uint64_t time_ns);

/* Writes the chunks, and drops them. */
void made_tape_flush(struct made_tape *tape, FILE *file);
