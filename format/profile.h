/*
 * A profile: tables that refer to each other by row number, and samples that refer to them. Row 0
 * of every table is blank, and a reference of 0 means none. Strings are the recording's bytes, and
 * may be anything. doc/profile-format.md is the specification.
 */
#pragma once

#include "format/stack_cut.h"

/* Why a function has no name. */
enum unnamed_cause {
    NAMED,
    UNNAMED_NO_SYMBOL, /* the right file, but stripped */
    UNNAMED_NO_FILE,
    UNNAMED_WRONG_FILE, /* the file at that path is not the recorded one */
    UNNAMED_DAMAGED_FILE,
    UNNAMED_NO_MAPPING,
    UNNAMED_IN_DOUBT,  /* after lost side-band, and no snapshot confirms the mapping */
    UNNAMED_GENERATED, /* generated code that no map or jitdump describes */
    UNNAMED_KERNEL_HIDDEN,
    UNNAMED_GUEST,       /* a virtual machine's code, or the hypervisor's */
    UNNAMED_BAD_RECORD,  /* the sample could not be read */
    UNNAMED_REPLACED,    /* generated code, where several functions may have lain at the time */
    UNNAMED_INTERPRETED, /* an interpreter's frame whose code could not be read */
    UNNAMED_END,
};

/* Every sample that conv read is in the profile, or in `duplicates` or `samples_unpaired`. */
struct profile_health {
    bool complete;    /* it ended in good order, and its files are undamaged */
    uint64_t samples; /* of all events */
    uint64_t samples_filtered;
    uint64_t samples_lost;        /* in the kernel's rings */
    uint64_t samples_lost_output; /* the part of those while the output was the bottleneck */
    uint64_t samples_damaged;     /* in chunks that are damaged or missing, as far as known */
    bool lost_is_upper_bound;
    uint64_t duplicates;       /* removed: a thread was covered twice */
    uint64_t samples_unpaired; /* switch-outs whose wait had no length */
    uint64_t side_band_lost;
    bool descendants_in_doubt;
    ARRAY(struct tape_gap) doubts; /* in the profile's time */
    uint64_t throttles, throttled_ns;
    uint64_t chunks_missing, damaged_bytes;
    uint64_t files_missing; /* rotated ones, from between those that were converted */
    bool unfinished;        /* the recorder was killed, or the file was cut */
    char *stop_reason;
    uint32_t command_status; /* not 0 if the recorded command failed */
    /* Coverage is sampled_ns / charged_ns, and unknown if charged_ns is 0. */
    uint64_t sampled_ns, charged_ns;
    uint64_t idle_samples;
    ARRAY(struct tape_gap) gaps; /* when nothing was recorded, in the profile's time */
    u64_array cuts;              /* samples, indexed by enum stack_cut; may be shorter or longer */
};

struct profile_recording {
    uint64_t id;
    char *source; /* the name of the first file that held it */
    /* Its first header, without ids. `notes` also has those of the totals and of conv. */
    struct tape_header header;
    uint64_t start_ns, end_ns; /* in the profile's time */
    struct profile_health health;
};

struct profile_event {
    char *name;
    bool counts_time; /* weights are nanoseconds, not occurrences */
    bool off_cpu;     /* a sample is one wait: its time is the start, its weight the length */
    sample_field_list fields;
    u64_array cuts;     /* as in profile_health, but of this event in all recordings */
    char *weight_field; /* the name of the field whose values the weights are; or "" */
    bool is_wall; /* not in the file: rpt's own event of waits and a clock's samples together */
};

enum image_kind {
    IMAGE_NATIVE,
    IMAGE_KERNEL, /* modules too */
    IMAGE_VDSO,
    IMAGE_JIT,
    IMAGE_UNKNOWN, /* no code could be placed; the name says why */
    IMAGE_MARKER,  /* holds [truncated] and its like, which are no code */
};

struct profile_image {
    char *name; /* "libc.so.6", "[kernel]", "node [jit]" */
    char *path; /* on the recording host */
    struct build_id build_id;
    enum image_kind kind;
    uint32_t machine; /* EM_* */
    char *advice;     /* how to get the names that it lacks, a sentence or "" */
    /* The same for the source lines and the callers of generated code, from its runtime. */
    char *line_advice, *stack_advice;
};

/* A source file, with what the compiler noted of it. Each may be absent. */
struct profile_file {
    char *path;
    struct buffer md5;
    uint64_t size, modified_s;
    uint64_t built_s; /* when the binary that named it was last changed */
};

/* Where a stack has a language's frames, views leave out those of its interpreter. */
enum function_role { FUNCTION_NATIVE, FUNCTION_OF_LANGUAGE, FUNCTION_OF_INTERPRETER };

/* An inlined function has one row for each image, with no address. */
struct profile_function {
    char *name;         /* demangled. "image+0xOFFSET" or "[why]" if `unnamed` */
    char *linkage_name; /* "" if it is the same */
    uint32_t image;
    enum unnamed_cause unnamed;
    uint32_t file, line; /* of its declaration */
    uint64_t address, size;
    struct buffer code; /* `size` bytes, if its code could be had */
    /* The source of `code`, where DWARF tells it: runs from its start, each as bytes, file, line.
     */
    u32_array code_lines;
    char *parameters; /* "(int)", if it has overloads that `linkage_name` does not tell; or "" */
    /*
     * Where it comes from, if others may have its name: "a.c:12", "a.c", LOCAL_ORIGIN or a hash. It
     * is "" for a function that the whole program knows by that name.
     */
    char *origin;
    enum function_role role;
    char *plain_name; /* not in the file. rpt keeps `name` here when it has to make that longer */
};

enum { CODE_RUN_BYTES, CODE_RUN_FILE, CODE_RUN_LINE, CODE_RUN_NUMBERS };

#define LOCAL_ORIGIN "local"

static inline const char *profile_function_plain_name(const struct profile_function *function)
{
    return function->plain_name ?: function->name;
}

/*
 * One address in one function. Where code was inlined, a stack refers to the innermost frame, and
 * `inlined_into` leads to the frame of the function that holds the code.
 */
struct profile_frame {
    uint32_t function;
    uint64_t address; /* in the image, as objdump shows it. In a caller, within the call */
    uint32_t file, line;
    uint32_t inlined_into; /* a lower row */
};

struct profile_stack {
    uint32_t caller; /* a lower row; 0 at a root */
    uint32_t frame;
};

struct profile_cgroup {
    char *path;
};

/* One program in one process. An exec, or a pid that is used again, starts another row. */
struct profile_process {
    uint32_t recording;
    uint32_t pid, inner_pid;
    char *name;
    char *command; /* "" if it was not seen */
    bool idle;
};

/* One thread under one name in one cgroup. Rows of one thread share their `lifetime`. */
struct profile_thread {
    uint32_t process;
    uint32_t tid;
    uint32_t lifetime;
    char *name;
    uint32_t cgroup;
};

struct profile {
    uint64_t realtime_ns; /* the profile's time 0, since the epoch; 0 if unknown */
    uint64_t sample_count;
    ARRAY(struct profile_recording) recordings;
    ARRAY(struct profile_event) events;
    ARRAY(struct profile_image) images;
    ARRAY(struct profile_file) files;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_stack) stacks;
    ARRAY(struct profile_cgroup) cgroups;
    ARRAY(struct profile_process) processes;
    ARRAY(struct profile_thread) threads;
    string_array texts; /* a field of VALUE_TEXT holds 1 + an index of these, or 0 for "" */
};

extern const struct wire_schema profile_schema, profile_health_schema, profile_event_schema;

enum { PROFILE_FIELD_FRAMES = 8, PROFILE_FIELD_STACKS = 9 };

/* What wire_decode() does with `profile_schema`, but faster. */
bool profile_decode(struct bytes piece, struct profile *profile, size_t *budget_bytes,
                    struct error *err);

/* Adds row 0 to every table of a zeroed profile. */
void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* What would make the stacks whole that were cut for this cause. */
const char *profile_cut_advice(const struct profile *profile, enum stack_cut cut);

enum { PROFILE_MAX_STACK_DEPTH = 16384, PROFILE_MAX_INLINE_DEPTH = 256 };

/*
 * Checks that every reference is in range, that only the optional ones (files, cgroups, callers,
 * `inlined_into`) are 0, and that no chain is deeper than the limits above.
 */
bool profile_validate(const struct profile *profile, struct error *err);

enum sample_state { STATE_RUNNING, STATE_BLOCKED, STATE_PREEMPTED, STATE_UNKNOWN };

enum sample_column {
    COLUMN_TIME, /* nanoseconds, in the profile's time */
    COLUMN_THREAD,
    COLUMN_CPU, /* CPU_UNKNOWN if it was not recorded */
    COLUMN_STACK,
    COLUMN_EVENT,
    COLUMN_WEIGHT,
    COLUMN_STATE, /* enum sample_state */
    COLUMN_END,
};

#define CPU_UNKNOWN UINT32_MAX
#define COLUMN_BIT(column) (1U << (column))
#define ALL_COLUMNS (COLUMN_BIT(COLUMN_END) - 1)

/* Optional field `slot` is column FIRST_FIELD_COLUMN + slot. What it means is up to the event. */
enum { FIRST_FIELD_COLUMN = 16 };
#define FIELD_BIT(slot) COLUMN_BIT(FIRST_FIELD_COLUMN + (slot))
#define ALL_FIELDS (~0U << FIRST_FIELD_COLUMN)

enum { SAMPLE_BLOCK_MAX = 1 << 16 };

/* Several samples as one. */
struct sample_sum {
    uint64_t samples, weight;
    double squares;
    uint64_t carried; /* waits that began in an earlier row's time, and are among its `samples` */
};

/* Up to SAMPLE_BLOCK_MAX samples, in no order. A zeroed block is empty. */
struct sample_block {
    size_t count, capacity;
    uint64_t *columns[COLUMN_END];
    /* Only the first `field_count` exist. The others are 0 for every sample. */
    uint64_t *fields[SAMPLE_MAX_FIELDS];
    size_t field_count;
    /* Never in a file. Each row from a store stands for one of these, and has the weight 0. */
    const struct sample_sum *sums;
};

static inline uint64_t sample_block_field(const struct sample_block *block, size_t slot, size_t row)
{
    return slot < block->field_count ? block->fields[slot][row] : 0;
}

void sample_block_reserve(struct sample_block *block, size_t count);
void sample_block_add(struct sample_block *block, const uint64_t values[COLUMN_END]);
/* Makes the first `count` fields exist. */
void sample_block_add_fields(struct sample_block *block, size_t count);
/* Of the sample that was added last. */
void sample_block_set_field(struct sample_block *block, size_t slot, uint64_t value);
/* Adds `count` samples of `from`, beginning with row `first`. */
void sample_block_append(struct sample_block *block, const struct sample_block *from, size_t first,
                         size_t count);
void sample_block_free(struct sample_block *block);

/* Appends the block as a chunk's payload. */
void sample_block_encode(const struct sample_block *block, struct buffer *out);
/* Only the columns and fields in the mask `columns` are filled. */
bool sample_block_decode(struct bytes payload, unsigned columns, struct sample_block *block,
                         struct error *err);
