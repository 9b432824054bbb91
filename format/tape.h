/*
 * What a tape's chunks hold. Side-band and sample chunks are runs of the kernel's records (see
 * kernel_record.h); the others are the messages here and in bundle.h (see wire.h). Times are
 * CLOCK_MONOTONIC unless their name says otherwise. doc/tape-format.md is the specification.
 */
#pragma once

#include "format/sample_field.h"

enum tape_kind {
    TAPE_HEADER = 1,
    TAPE_SNAPSHOT,
    TAPE_SIDE_BAND,
    TAPE_SAMPLES,
    TAPE_BUNDLE, /* belongs to the whole recording: its segment is always 0 */
    TAPE_TOTALS,
    TAPE_KIND_END,
};

enum target_kind { TARGET_COMMAND, TARGET_PIDS, TARGET_SYSTEM, TARGET_CGROUP };
enum attach_method { ATTACH_CPU, ATTACH_INHERIT };
enum call_graph { CALL_GRAPH_NONE, CALL_GRAPH_FP, CALL_GRAPH_DWARF, CALL_GRAPH_AUTO };

enum event_role {
    EVENT_SAMPLING,
    EVENT_SIDE_BAND, /* gives no samples */
    EVENT_OFF_CPU,   /* gives SWITCH records and, where allowed, a sample at each switch-out */
    EVENT_WAITS,     /* gives samples of whole waits and of their wakers: see wait_record.h */
};

struct tape_event {
    char *name; /* events of one name, as on hybrid CPUs, are one event in the profile */
    enum event_role role;
    /* These are the fields of perf_event_attr. */
    uint32_t type;
    uint64_t config;
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t sample_regs_user;
    uint32_t sample_stack_user;
    bool sample_id_all;
    bool exclude_user, exclude_kernel;
    uint64_t frequency_hz; /* as asked for, or 0 */
    uint64_t period;       /* the weight of a sample that has no PERF_SAMPLE_PERIOD */
    u64_array ids;         /* of every descriptor that was opened for it */
    bool masked;           /* its samples went through the mask: see mask.h */
    enum amount_unit unit; /* of its weights; but see tape_event_unit() */
    sample_field_list fields;
    char *
        weight_field; /* a sample weighs its period times the field of this name, if there is one */
    bool period_is_raw; /* a sample's period is the u32 that its raw data starts with */
};

/* Opens each segment. A later one in the segment adds ids, as when a CPU comes online. */
struct tape_header {
    char *recorder; /* "rec 1.0" */
    char *host;
    char *boot_id;
    char *kernel_release;
    struct build_id kernel_build_id;
    uint64_t kernel_text; /* the address of _text, or 0 if it is hidden */
    uint32_t machine;     /* EM_X86_64, EM_AARCH64... */
    char *cpu_model;
    u32_array cpus;             /* online */
    uint32_t max_stack;         /* perf_event_max_stack */
    uint64_t pointer_auth_mask; /* the bits of a return address that are a signature */
    bool inner_pid_namespace;   /* pid 0 then also means any task outside it */
    struct build_id vdso_build_id;

    uint64_t start_ns; /* when the recording's sampling began */
    uint64_t segment_start_ns;
    uint64_t realtime_ns; /* CLOCK_REALTIME at `segment_start_ns` */
    uint64_t tsc;         /* the CPU's own counter at `segment_start_ns`, or 0 */
    uint64_t tsc_hz;      /* its rate, or 0 */

    string_array arguments; /* the recorder's command line; see program_words.h */
    enum target_kind target_kind;
    char *target; /* the command, the pids or the cgroup, for people */
    enum attach_method method;
    enum call_graph call_graph;
    ARRAY(struct tape_event) events;
    string_array labels; /* KEY=VALUE */
    string_array notes;  /* what was changed to suit the host, a sentence each */
};

/* An executable mapping. */
struct tape_mapping {
    uint64_t start, size, file_offset;
    char *path; /* as the kernel spells it, "[vdso]" and " (deleted)" included */
    struct build_id build_id;
    uint32_t major, minor;
    uint64_t inode;
    /*
     * It is anonymous memory amid that file's other mappings, where programs copy their code to get
     * huge pages. `file_offset` is then its distance from the place of the file's first byte.
     */
    bool is_copy;
};

struct tape_thread {
    uint32_t tid;
    char *name;
};

/* One reading of a process from /proc. */
struct tape_process {
    uint32_t pid, parent_pid;
    uint32_t inner_pid;           /* in its own pid namespace, if that differs */
    uint64_t started_ns;          /* rounded down to 10 ms; 0 if unknown or before the clock's 0 */
    uint64_t before_ns, after_ns; /* around the reading */
    bool kernel_thread;
    char *name; /* comm */
    char *executable;
    string_array arguments; /* see program_words.h */
    char *cgroup;
    ARRAY(struct tape_thread) threads;
    /* May be empty, in an entry that is written only for the fields above. */
    ARRAY(struct tape_mapping) mappings;
    /* When its files were last seen where its entry before this one has them; or 0. */
    uint64_t unchanged_until_ns;
    bool asked_for_frame_pointers; /* by an option of its runtime that `arguments` leaves out */
};

/* A time in which side-band records may have been lost. */
struct tape_gap {
    uint64_t from_ns, to_ns;
};

struct tape_cgroup {
    uint64_t id; /* as in PERF_SAMPLE_CGROUP */
    char *path;
};

/* Entries stand alone, so a snapshot may be spread over any number of chunks. */
struct tape_snapshot {
    ARRAY(struct tape_process) processes;
    ARRAY(struct tape_cgroup) cgroups;
};

/* Counts from the segment's start. The one with the highest sequence number holds. */
struct tape_totals {
    uint64_t time_ns;
    bool closed;             /* the segment ended in good order, and no more of it follows */
    char *stop_reason;       /* in the recording's last totals */
    uint32_t command_status; /* as a shell gives it, if the command ended by itself */

    uint64_t samples_kept;
    uint64_t samples_filtered;    /* of other processes */
    uint64_t samples_lost;        /* for lack of room in a ring */
    uint64_t samples_lost_output; /* the part of those while the output was the bottleneck */
    bool lost_is_upper_bound;     /* other processes' samples are among the lost */
    uint64_t side_band_lost;
    ARRAY(struct tape_gap) gaps;
    bool descendants_in_doubt;
    uint64_t throttles, throttled_ns;

    /* What the kernel charged to the target, without idle time. */
    bool has_cpu_time;
    uint64_t user_ns, system_ns;

    /* The next sequence number of each kind, indexed by enum tape_kind; shows a lost tail. */
    u32_array chunk_counts;
    /* A flight recorder dropped the sample chunks below this, and the counts leave them out. */
    uint32_t first_sample_chunk;
    uint64_t kept_from_ns;

    string_array notes; /* what the report should also say, a sentence each */
};

extern const struct wire_schema tape_header_schema, tape_process_schema, tape_snapshot_schema,
    tape_gap_schema, tape_totals_schema;

const char *tape_kind_name(unsigned kind);

static inline bool tape_event_gives_waits(const struct tape_event *event)
{
    return event->role == EVENT_OFF_CPU || event->role == EVENT_WAITS;
}

/* Whether the event's weights are nanoseconds. */
bool tape_event_counts_time(const struct tape_event *event);
/* Clocks and waits are in nanoseconds, whether or not the file says so. */
enum amount_unit tape_event_unit(const struct tape_event *event);
