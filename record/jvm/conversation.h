/* What --jvm says to a JVM. It runs in a child process, which becomes the JVM's user. */
#pragma once

#include <stdint.h>

#include "format/support/error.h"
#include "record/jvm/attach.h"

struct jvm_question {
    uint32_t pid;
    uint64_t start_ticks;
    bool wants_flags, wants_names;
    uint64_t since_ns; /* an agent that is loaded dates the code that it finds to this */
};

struct jvm_answer {
    bool ok;
    bool keeps_frame_pointer;
    struct error failure;
};

bool jvm_converse(const struct jvm_question *question, struct jvm_answer *answer,
                  struct error *err);
