/* What every part of the bundle's thread works with. */
#pragma once

#include "record/bundle/context/bundle_settings.h"
#include "record/bundle/context/bundler_link.h"
#include "record/bundle/context/outbox.h"
#include "record/bundle/inbox/sampled_addresses.h"

struct bundle_context {
    struct bundle_settings settings;
    const struct console *console;
    struct opener *opener;
    struct bundler_link *bundler;
    struct outbox *outbox;
    struct sampled_addresses *samples;
    _Atomic uint64_t stop_deadline_ns; /* 0 until the stop; see bundle_working_time_ns() */
};

/* A clock that stands still while the output stalls. Any thread may read it. */
uint64_t bundle_working_time_ns(const struct bundle_context *context);
/* False once the time at the stop is up. */
bool bundle_has_time(const struct bundle_context *context, struct error *err);

/* Calls the bundler, as bundler_link_call() does, and writes the chunk of its reply in `group`. */
bool bundle_call(const struct bundle_context *context, uint32_t group,
                 struct bundler_request request, struct bundler_reply *reply, struct error *err);
