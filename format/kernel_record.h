/* The records that the kernel writes into a ring, as perf_event_open(2) describes them. */
#pragma once

#include <linux/perf_event.h>

#include "format/support/cursor.h"
#include "format/tape.h"

/* What every event of a tape asks for, so that all its records start and end alike. */
#define TAPE_SAMPLE_ID                                                                             \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct kernel_record {
    uint32_t type;
    uint16_t misc;
    struct bytes body; /* after the 8-byte header */
};

/* False at the end, or with `records->failed` set if what is left is no record. */
static inline bool kernel_record_next(struct cursor *records, struct kernel_record *record)
{
    if (!cursor_left(records))
        return false;

    uint64_t header = cursor_u64(records), size = header >> 48;

    record->type = (uint32_t)header;
    record->misc = (uint16_t)(header >> 32);
    record->body = cursor_bytes(records, size - sizeof header);
    return !records->failed;
}

/* Who, when and where. Fields that the event did not ask for are 0. */
struct record_origin {
    uint64_t id, time_ns;
    uint32_t pid, tid, cpu;
};

struct kernel_sample {
    struct record_origin origin;
    uint64_t ip;
    uint64_t period; /* the event's own if the sample has none */
    uint64_t cgroup;
    uint64_t data_address;
    struct bytes counters; /* as read(2) gives them. They follow the period */
    struct bytes raw;
    struct bytes callchain; /* u64s, with the PERF_CONTEXT_* marks */
    uint64_t regs_abi;      /* PERF_SAMPLE_REGS_ABI_* */
    struct bytes regs;      /* u64s, one for each bit of sample_regs_user */
    struct bytes stack;     /* only the part that the kernel filled */
};

/* The u64 at `index` of a callchain or of registers, which may be unaligned. */
static inline uint64_t word_at(struct bytes words, size_t index)
{
    uint64_t word;

    memcpy(&word, words.data + index * sizeof word, sizeof word);
    return word;
}

/*
 * The id of the event that wrote `record`. `any` is any event of the recording: the kernel's rules
 * put the id in the same place for all. 0 if records have none.
 */
uint64_t kernel_record_id(const struct tape_event *any, const struct kernel_record *record);

/* Each returns false if the record is too short for what it claims to hold. */
bool kernel_sample_parse(const struct tape_event *event, const struct kernel_record *record,
                         struct kernel_sample *sample);
/* 0 if the sample does not have it. A signed field is extended to 64 bits. */
uint64_t kernel_sample_field(const struct kernel_sample *sample, const struct sample_field *field);
/* From the trailer of any record but a sample. */
bool kernel_origin_parse(const struct tape_event *event, const struct kernel_record *record,
                         struct record_origin *origin);

/* FORK and EXIT. */
struct kernel_task {
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time_ns;
};

struct kernel_comm {
    uint32_t pid, tid;
    const char *name; /* in the record */
    bool exec;
};

/* MMAP and MMAP2. */
struct kernel_mmap {
    uint32_t pid, tid;
    struct tape_mapping mapping; /* its path is in the record */
    bool executable;
};

bool kernel_task_parse(const struct kernel_record *record, struct kernel_task *task);
bool kernel_comm_parse(const struct kernel_record *record, struct kernel_comm *comm);
bool kernel_mmap_parse(const struct kernel_record *record, struct kernel_mmap *map);
/* The count in a LOST or LOST_SAMPLES record; 0 for any other. */
uint64_t kernel_lost_count(const struct kernel_record *record);
