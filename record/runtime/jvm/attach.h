/*
 * HotSpot's attach protocol. It is for a process of its own: opening changes the caller's user and
 * working folder for good, and nothing is closed.
 */
#pragma once

#include "record/runtime/visit.h"

/* For all of one attachment. */
#define JVM_PATIENCE_NS (10 * NS_PER_S)

struct hotspot {
    struct visit visit;
    char socket_name[32];
    uint64_t deadline_ns;
};

struct hotspot_reply {
    long status;    /* 0 is success */
    char text[256]; /* the first line after it */
};

/*
 * Becomes the JVM's user, moves to the JVM's /tmp, and has the JVM listen there. That may take a
 * SIGQUIT, which goes only to a process that maps libjvm and catches that signal.
 */
bool hotspot_attach(struct hotspot *jvm, uint32_t pid, uint64_t start_ticks, struct error *err);

/* `words` are a command and its three arguments. */
bool hotspot_command(const struct hotspot *jvm, const char *const words[4],
                     struct hotspot_reply *reply, struct error *err);
