/*
 * The process that runs rec for --live. It has a session of its own and never touches the terminal,
 * so neither rec nor the recorded command ever waits for that. However rpt ends, it stops rec and
 * removes the folder.
 */
#pragma once

#include <sys/types.h>

#include "format/support/buffer.h"

struct supervisor {
    pid_t pid;
    int channel;
    bool rec_has_ended;
    int rec_status; /* as a shell gives it */
};

/* `rec_words` end with NULL. From now on `folder` is the supervisor's to remove. */
bool supervisor_start(struct supervisor *supervisor, char *const *rec_words, const char *folder,
                      struct error *err);
/* Sets the last two fields, once rec has ended. It does not wait. */
void supervisor_poll(struct supervisor *supervisor);
/* Replaces `text` by the end of what rec and its command have printed. */
void supervisor_read_output(const char *folder, struct buffer *text);

/* Stops rec, and its command, and waits for that. */
void supervisor_stop_rec(struct supervisor *supervisor);
/* Waits until the folder has gone. Accepts a zeroed struct. */
void supervisor_end(struct supervisor *supervisor);
