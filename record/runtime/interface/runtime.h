/*
 * The language runtimes that name their code only when they are asked. Each is a folder in
 * record/runtime/ and a row of the table in runtime.c. One that writes a perf map or a jitdump
 * unasked needs neither.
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

struct askable_runtime {
    const char *library;      /* how the name of a file starts that only its processes map */
    const char *noun;         /* "a JVM" */
    const char *option;       /* that lets rec ask it */
    const char *its_code;     /* "Java methods" */
    struct bundle_file marks; /* the kind of the map that it writes anew each time, and its flags */
    uint64_t patience_ns;
    bool needs_head_start; /* its stacks are poorer until it is asked, so ask before sampling */
    /*
     * Runs in a child process of its own, which it may give the runtime's user. On success a new
     * map is in the runtime's /tmp, or the runtime writes a jitdump.
     */
    bool (*ask)(const struct runtime_question *question, struct runtime_answer *answer,
                struct error *err);
};

/* The runtime whose processes map a file of this base name, or NULL. */
const struct askable_runtime *askable_runtime_mapping(const char *name);
