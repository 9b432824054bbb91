/* One recording, as any kind of input gives it to the two passes. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/input/code_table.h"
#include "convert/input/deferred_chains.h"
#include "convert/timeline/history.h"
#include "format/input_file.h"
#include "format/profile.h"
#include "format/support/console.h"

/* A run of kernel records that holds samples. Batches are independent of each other. */
struct batch {
    int fd;
    /*
     * Either a chunk of a tape, or, with `packed_bytes` and `header_bytes` 0, just `payload_bytes`
     * at `offset`. `header.count` is the number of samples.
     */
    struct chunk chunk;
    const char *file_name;
};

struct recording {
    uint64_t id;
    char *source; /* the name of its first file */
    struct tape_header header;
    struct id_map event_by_id; /* see recording_index_events() */
    struct history history;
    struct bundle *bundle; /* finished; empty if there is none */
    struct code_table interpreted;
    ARRAY(struct batch) batches;
    uint64_t first_ns, last_ns; /* the time that it covers */
    /*
     * The source fills in losses, damage, `unfinished` and `complete`, and `charged_ns` if it is
     * known; the passes count the rest.
     */
    struct profile_health health;
    /* Of its files, the first that is damaged and the first that is unfinished; or NULL. */
    const char *damaged_file, *unfinished_file;
    const char *file_before_hole;
    struct deferred_chains deferred;
    char *first_fault;         /* why a chunk with good checksums was not read, or NULL */
    uint64_t charged_until_ns; /* where `charged_ns` ends; UINT64_MAX if with the samples */
    ARRAY(struct tape_gap) sample_gaps; /* when samples are known to be missing */
    u32_array own_fds;                  /* scratch files, closed with the recording */
};

typedef ARRAY(struct recording *) recording_list;

struct recording *recording_new(uint64_t id, const char *source);
void recording_free(struct recording *recording);

/* Adds a sentence, which it takes over, to the header's notes, unless it is there already. */
void recording_note(struct recording *recording, char *note);

/* Side-band was lost in that time: the timeline doubts it, and the report says so. */
void recording_add_doubt(struct recording *recording, uint64_t from_ns, uint64_t to_ns);

/* `first_ns` as time since the epoch, or 0 if that is not known. */
uint64_t recording_realtime_ns(const struct recording *recording);

/* The event whose samples coverage is reckoned from, or NULL. */
const struct tape_event *recording_clock_event(const struct recording *recording);
/* The event that gives waits, or NULL. */
const struct tape_event *recording_off_cpu_event(const struct recording *recording);

/* Call it once `header.events` and their ids are complete. */
void recording_index_events(struct recording *recording);

/* The event that wrote a record; NULL if its id is unknown and there is more than one choice. */
const struct tape_event *recording_event_of(const struct recording *recording,
                                            const struct kernel_record *record);
