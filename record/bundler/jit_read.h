/* Copying the next piece of a perf map or a jitdump, which may grow or be written anew. */
#pragma once

#include "record/bundler/protocol.h"

/* Fills in the reply's `position`, `more` and `rewritten`, and appends to `payload`. */
bool jit_read(int fd, const struct bundler_request *request, struct bundler_reply *reply,
              struct buffer *payload, struct error *err);
