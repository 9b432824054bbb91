/* What is known of one address of code, be it in a binary, in the kernel or generated. */
#pragma once

#include "format/profile.h"

/* See struct profile_file. */
struct source_path {
    const char *path; /* NULL if unknown */
    struct bytes md5;
    uint64_t size, modified_s, built_s;
};

struct source_frame {
    const char *name;                /* demangled, never empty; NULL only if the code is unnamed */
    const char *linkage_name;        /* or NULL */
    const char *parameters, *origin; /* as in struct profile_function; or NULL */
    struct source_path file, declared_in;
    uint32_t line, declared_line;
};

/* Bytes of code that come from one line, of the innermost inlined function. */
struct code_run {
    uint32_t bytes, line; /* the line is 0 if it is unknown */
    struct source_path file;
};

typedef ARRAY(struct code_run) code_run_array;

/* Whoever fills it keeps what it points to until their next look-up. */
struct code_name {
    enum unnamed_cause unnamed;
    /* The function that holds the address. If unnamed, its unwind range, or else size 0. */
    uint64_t start, size;
    struct bytes code; /* the function's, if it can be had. It lasts as long as its source */
    /* Innermost first: inlined functions, then the one that holds them. None if unnamed. */
    ARRAY(struct source_frame) frames;
};

/* Empties `name` for the next look-up, and keeps its storage. */
static inline void code_name_reset(struct code_name *name)
{
    name->frames.count = 0;
    *name = (struct code_name){.frames = name->frames};
}
