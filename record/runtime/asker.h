/*
 * Asking one process of a runtime for the names of its code, again and again. A child process does
 * each asking, so nothing here waits. A zeroed asker is never due.
 */
#pragma once

#include "record/host/child.h"
#include "record/runtime/interface/runtime.h"

struct asker {
    const struct known_runtime *runtime;
    struct runtime_question question;
    struct child child;
    uint64_t due_ns; /* 0: never */
    uint64_t pause_ns, deadline_ns;
    struct error start_failure;
    bool keeps_frame_pointer;
    struct runtime_answer answer; /* the last */
    bool must_dismiss;            /* it was asked for something that it goes on doing */
};

void asker_init(struct asker *asker, const struct known_runtime *runtime, uint32_t pid,
                uint64_t start_ticks, uint64_t born_ns);
/* Gives up a question that is under way, and asks no other. */
void asker_end(struct asker *asker);

bool asker_is_due(const struct asker *asker);
/* Brings the next asking forward, unless there is to be none. */
void asker_make_due(struct asker *asker);

/* One that writes a jitdump is only asked for its flags, once. It was running at `seen_ns`. */
void asker_ask(struct asker *asker, bool writes_jitdump, uint64_t seen_ns);
/* Ends the asking. If it `must_dismiss`, that is a last question, whose answer does not matter. */
void asker_dismiss(struct asker *asker);
bool asker_is_asking(const struct asker *asker);
/* Also true once the time for it is up. */
bool asker_has_answer(const struct asker *asker);
/* After a failure the process is left alone. */
bool asker_take_answer(struct asker *asker, struct error *err);
