/* The files that a report was asked for, made ready to be read as profiles any number of times. */
#pragma once

#include "format/profile_file.h"
#include "format/support/console.h"
#include "report/source/sums.h"

/* The caller sets `names`, which it owns, and zeroes the rest. */
struct sources {
    string_array names; /* as messages and the header show them */
    ARRAY(int) fds;     /* of each name: an unnamed file with its profile, or -1 to open the name */
    /* Of a folder or a store, whose extent depends on --time: only dates say the same twice. */
    bool is_history;
    struct sums *sums; /* what a store has answered. It is then the only source */
    uint64_t tick_ns;  /* a sample stands for this much time from its own on; 0 if it is exact */
    bool skips_code;   /* the report shows no instructions */
    bool from_pipe;    /* so running the same command again would find nothing */
};

/*
 * Copies what comes from a pipe, and has conv convert the tapes and perf.data files. Those become
 * one profile, so that a chunk which is in two of them counts once. No file of `others`, which may
 * be NULL, is replaced.
 */
bool sources_prepare(struct sources *sources, const struct sources *others,
                     const struct console *console, struct error *err);
/* Adds one that is ready, and takes `fd` over. */
void sources_add(struct sources *sources, const char *name, int fd);
/* The same files, into a zeroed `copy`, once they are ready. */
bool sources_share(const struct sources *sources, struct sources *copy, struct error *err);
/* Reads those from `first` on through, to tell whether a failure was one of theirs. */
bool sources_are_whole(const struct sources *sources, size_t first);
/* Keeps the first `count`. */
void sources_truncate(struct sources *sources, size_t count);
void sources_free(struct sources *sources);

/* As profile_reader_open(). */
struct profile_reader *sources_open(const struct sources *sources, size_t index,
                                    struct profile *profile, struct error *err);
