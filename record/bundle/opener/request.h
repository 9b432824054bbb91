/* What an opener and its child share: one request and its answer, in shared memory. */
#pragma once

#include <limits.h>

#include "record/bundle/opener/opener.h"

enum opener_action {
    OPENER_OPEN,
    OPENER_OPEN_FOLDER,
    OPENER_OPEN_IN,
    OPENER_OPEN_PROC_LINK,
    OPENER_STAT,
    OPENER_SHARE_LOCK,
    OPENER_HAND_OVER,
    OPENER_REMOVE_IN, /* `status` has the owner, and the earliest time of modification */
    OPENER_CLOSE,
};

/* An answer that has no errno of its own. */
enum { OPENER_NOT_REGULAR = -1 };

struct opener_request {
    enum opener_action action;
    int fd;     /* in and out */
    char token; /* to send with a descriptor */
    char root[64];
    char path[PATH_MAX];

    int code; /* 0, an errno, or OPENER_NOT_REGULAR */
    struct file_status status;
};

/* The child's work: runs the request for each byte that arrives, and sends the byte back. */
void opener_serve(void *request, int socket);
