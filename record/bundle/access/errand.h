/* What a courier and its child share: one request and its answer, in shared memory. */
#pragma once

#include <limits.h>

#include "record/bundle/access/courier.h"

enum errand_kind {
    ERRAND_OPEN,
    ERRAND_OPEN_FOLDER,
    ERRAND_OPEN_IN,
    ERRAND_OPEN_PROC_LINK,
    ERRAND_STAT,
    ERRAND_SHARE_LOCK,
    ERRAND_READ,
    ERRAND_CLOSE,
};

/* Answers that have no errno of their own. */
enum { ERRAND_NOT_REGULAR = -1, ERRAND_CUT_SHORT = -2 };

struct errand {
    enum errand_kind kind;
    int fd; /* in and out */
    uint64_t offset, size;
    char root[64];
    char path[PATH_MAX];

    int code; /* 0, an errno, or one of the above */
    struct file_status status;
    uint8_t data[COURIER_MAX_READ_BYTES];
};

/* The child's work: runs the errand for each byte that arrives, and sends the byte back. */
void errand_serve(void *errand, int socket);
