/*
 * The language runtimes that name their code only if something is done about it. Each is a folder
 * in record/runtime/ and a row of the table in runtime.c. One that writes a perf map or a jitdump
 * unasked needs neither. There are three ways, and a row fills in those that it has.
 */
#pragma once

#include "format/bundle.h"

struct runtime_question {
    uint32_t pid;
    uint64_t start_ticks;
    bool wants_flags, wants_names;
    bool fell_back;    /* an earlier answer had a `shortfall` */
    uint64_t since_ns; /* code that it finds already there is dated to this */
};

struct runtime_answer {
    bool keeps_frame_pointer;
    /* If it had to be asked in a lesser way: why, and what is missing. It follows "process N ". */
    char shortfall[1024];
};

/* A command that rec is about to start under --runtimes. */
struct runtime_launch {
    const string_array *words;
    bool reads_frames; /* the BPF program is loaded */
};

struct known_runtime {
    const char *library; /* how the name of a file starts that only its processes map */
    bool (*is_own_file)(const char *name); /* in place of `library` */
    const char *noun;                      /* "a JVM" */
    const char *option;                    /* that lets rec ask it */
    const char *its_code;                  /* "Java methods" */

    /* 1. A running process is asked. */

    struct bundle_file marks; /* the kind of the map that it writes anew each time, and its flags */
    uint64_t patience_ns;
    bool needs_head_start; /* its stacks are poorer until it is asked, so ask before sampling */
    /* How the name starts of a file that it maps, and that is no loss to the bundle. */
    const char *scratch_file;
    /*
     * Runs in a child process of its own, which it may give the runtime's user. On success a new
     * map is in the runtime's /tmp, or the runtime writes a jitdump.
     */
    bool (*ask)(const struct runtime_question *question, struct runtime_answer *answer,
                struct error *err);
    /* The same, to undo that at the stop. */
    bool (*dismiss)(const struct runtime_question *question, struct error *err);

    /* 2. A command is given variables. */

    /* Adds NAME=VALUE, unless the user has asked for the same. The caller frees the strings. */
    void (*add_variables)(const struct runtime_launch *launch, string_array *variables);
    /* A process with this in its command line wants its files for itself. */
    const char *own_option;
    /* Patterns for the files that it then writes, beside its jitdump or in /tmp. PID is its pid. */
    const char *const *leftovers;
    const char *how_to_start; /* for one that runs already, and cannot be asked */

    /* 3. Its frames are read from its heap, by its walker in frames/walkers.h. */

    /* NULL if it has no such part. False if a file of this name is a build that is not known. */
    bool (*knows_build)(const char *name);
    const char *known_builds;
};

/* A bit for each row. */
typedef uint32_t runtime_rows;

/* They end with NULL. */
extern const struct known_runtime *const known_runtimes[];

/* The runtime whose processes map a file of this base name, or NULL. */
const struct known_runtime *known_runtime_mapping(const char *name);
bool known_runtime_has_scratch_file(const char *name);
runtime_rows runtime_row_of(const struct known_runtime *runtime);

/* Whether a word of the command holds `text`, as that of a shell may. */
bool runtime_launch_mentions(const struct runtime_launch *launch, const char *text);
