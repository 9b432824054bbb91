/*
 * A profile of a running target's last seconds. rec rotates its files as it would for anybody, and
 * conv converts the newest of them. Nothing here can make rec wait.
 */
#pragma once

#include "format/support/buffer.h"

struct live_options {
    string_array rec_options; /* for the target and the sampling. It owns them */
    uint64_t refresh_ns;      /* the length of a file */
    uint64_t window_ns;       /* what the profile covers */
    uint64_t keep_ns;         /* what live_save() has */
};

struct live;

/* `command` may be empty. Call it while no other thread runs. */
struct live *live_start(const struct live_options *options, const string_array *command,
                        struct error *err);
/* Stops rec, and with it a command. Gives rec's status if it had ended by itself, and else 0. */
int live_stop(struct live *live);
void live_free(struct live *live);

struct live_status {
    const char *profile; /* its path; NULL until there is one. It changes only in live_step() */
    bool has_lines;      /* else it has function names only, which is quicker to make */
    uint64_t length_ns;  /* about */
    bool is_converting;
    bool is_paused; /* the samples stay as they are */
    bool has_ended; /* rec has, and there is nothing more to convert */
    int rec_status;
    const char *problem; /* why the last conversion failed; or "" */
};

/*
 * Never waits. Returns whether there is a new profile. While paused it stays with the same
 * samples, but converts them again if it must add lines.
 */
bool live_step(struct live *live, bool paused, bool wants_lines);
struct live_status live_status(const struct live *live);

/* Replaces `text` by the end of what rec and its command have printed. */
void live_read_output(const struct live *live, struct buffer *text);
/* Writes a tape that ends where the profile does. The caller frees `*path` either way. */
bool live_save(const struct live *live, char **path, uint64_t *samples, struct error *err);
