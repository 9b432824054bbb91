/* What every part of the bundler works with. All of it belongs to the bundler's thread. */
#pragma once

#include "record/bundle/access/courier.h"
#include "record/bundle/bundler.h"
#include "record/bundle/outbox.h"

struct desk {
    struct bundler_settings settings;
    const struct console *console;
    struct courier *courier;
    struct outbox *outbox;
    struct bundler *bundler;
};

/* False once the time at the stop is up. */
bool desk_has_time(const struct desk *desk, struct error *err);
/* The same for a binary's copy, which first lets what is more urgent be done. */
bool desk_pause(const struct desk *desk, struct error *err);
