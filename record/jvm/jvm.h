/*
 * Asking one HotSpot JVM for the names of its compiled methods, again and again. A child process
 * does each asking, so nothing here waits. A zeroed jvm is never due.
 */
#pragma once

#include "record/bundle/access/child.h"
#include "record/jvm/conversation.h"

struct jvm {
    struct jvm_question question;
    struct child child;
    uint64_t due_ns; /* 0: never */
    uint64_t pause_ns, deadline_ns;
    struct error start_failure;
    bool keeps_frame_pointer;
};

void jvm_init(struct jvm *jvm, uint32_t pid, uint64_t start_ticks, uint64_t born_ns);
/* Gives up a question that is under way. */
void jvm_free(struct jvm *jvm);

bool jvm_is_due(const struct jvm *jvm);
/* Brings the next asking forward, unless there is to be none. */
void jvm_make_due(struct jvm *jvm);

/* A JVM that writes a jitdump is only asked for its flags, once. It was running at `seen_ns`. */
void jvm_ask(struct jvm *jvm, bool writes_jitdump, uint64_t seen_ns);
bool jvm_is_being_asked(const struct jvm *jvm);
/* Also true once the time for it is up. */
bool jvm_has_answered(const struct jvm *jvm);
/* On success a new map is in the JVM's /tmp, or it writes a jitdump. After a failure it is left
 * alone. */
bool jvm_take_answer(struct jvm *jvm, struct error *err);
