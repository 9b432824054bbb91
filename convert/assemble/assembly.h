/* The profile in the making. Its samples go to disk as they come; its tables stay to the end. */
#pragma once

#include "convert/assemble/thread_table.h"
#include "convert/resolve/location_tree.h"
#include "format/profile_file.h"

/* Full blocks, for whichever thread takes them to pack and write. */
struct full_blocks {
    uint32_t first_sequence;
    ARRAY(struct sample_block) blocks;
};

struct assembly {
    struct profile profile;
    struct profile_writer *writer;
    const struct indexed_recording
        *indexed_recordings;   /* item `i` is the profile's recording `i + 1` */
    struct location_tree tree; /* becomes the profile's stacks, once its locations are named */
    u64_array samples_by_node;
    struct thread_table threads;
    struct interner texts; /* the profile's */
    struct sample_block block;
    struct full_blocks full;
    uint32_t block_count;
};

/* `indexed_recordings` and `writer` outlive it. */
void assembly_init(struct assembly *assembly, const struct indexed_recording *indexed_recordings,
                   struct profile_writer *writer);
void assembly_free(struct assembly *assembly);

/* The profile's row for each event of the recording's header. The caller frees them. */
uint32_t *assembly_event_rows(struct assembly *assembly, const struct indexed_recording *indexed);
uint32_t assembly_thread_row(struct assembly *assembly, const struct sampled_thread *thread);

/* What a field holds for that text. */
uint32_t assembly_text_number(struct assembly *assembly, struct bytes text);

/* Adds samples whose threads, stacks and events are the profile's rows. */
void assembly_add_samples(struct assembly *assembly, const struct indexed_recording *indexed,
                          const struct sample_block *samples);

/* Counts one sample, of a row that assembly_event_rows() gave, by how its stack ends. */
static inline void assembly_count_cut(struct assembly *assembly,
                                      const struct indexed_recording *indexed, uint32_t event,
                                      enum stack_cut cut)
{
    assembly->profile.events.items[event].cuts.items[cut]++;
    indexed->recording->health.cuts.items[cut]++;
}

/* Takes the blocks that are full; with `all`, the last one too. */
struct full_blocks assembly_take_blocks(struct assembly *assembly, bool all);
/* Appends their chunks to `out`, and frees them. Any thread may call it. */
void assembly_pack_blocks(const struct assembly *assembly, struct full_blocks *full,
                          struct buffer *out);
/* Takes, packs and writes in one step. */
bool assembly_write_blocks(struct assembly *assembly, bool all, struct error *err);

/* Adds the recording, with its health as it now stands. Recordings come in order. */
void assembly_add_recording(struct assembly *assembly, const struct indexed_recording *indexed);
