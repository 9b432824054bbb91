/*
 * The kernel's symbols near sampled addresses, given as the addresses turn up. All of them would
 * take ten times the room of a short recording.
 */
#pragma once

#include "record/bundler/protocol.h"

struct kernel_symbols;

/* Takes `*fd`, which is /proc/kallsyms. The table lasts as long as the process. */
struct kernel_symbols *kernel_symbols_new(int *fd) NEVER_NULL;

/*
 * Appends those near the request's spots, which are quickest in rising order. Code that came after
 * the table was read waits up to 30 s for a new reading, unless the request wants it `completely`.
 */
bool kernel_symbols_put(struct kernel_symbols *symbols, const struct bundler_request *request,
                        struct buffer *payload, struct error *err);
