/* Folders of dated tapes as a database: which tapes hold a time, and their profiles. */
#pragma once

#include "format/tape_parts.h"
#include "report/source/sources.h"

struct history_tape {
    char *path;
    tape_part_array parts;
    bool is_open; /* the recorder is still writing it */
};

/* A zeroed one is empty. */
struct tape_history {
    char *name; /* of its first folder */
    ARRAY(struct history_tape) tapes;
    uint64_t from_ns, to_ns; /* of all, since the epoch */
};

/* Reads when each of `paths` was recorded. It warns of those that do not say, and skips them. */
bool tape_history_add(struct tape_history *history, const char *folder, const string_array *paths,
                      const struct console *console, struct error *err);
void tape_history_free(struct tape_history *history);

struct history_question {
    uint64_t from_ns, to_ns; /* since the epoch */
    /* Whether that host's tapes are needed; NULL if all are. */
    bool (*wants)(const void *context, const struct tape_part *part);
    const void *context;
    bool distrusts_cache;
};

/* Whether the answer needs that tape. */
bool history_tape_answers(const struct history_tape *tape, const struct history_question *question);

/* Adds the profiles of the tapes that answer it to `sources`, and converts those that it must. */
bool tape_history_prepare(const struct tape_history *history,
                          const struct history_question *question, struct sources *sources,
                          const struct console *console, struct error *err);
