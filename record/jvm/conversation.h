/* What --jvm says to a JVM. It runs in a child process, which becomes the JVM's user. */
#pragma once

#include <stdint.h>

#include "format/support/error.h"
#include "record/jvm/attach.h"

enum jvm_topic {
    JVM_ASK_NAMES,
    JVM_ASK_FLAGS, /* only, since it writes a jitdump already */
};

struct jvm_question {
    uint32_t pid;
    uint64_t start_ticks;
    enum jvm_topic topic;
    bool first;
    uint64_t since_ns;
};

struct jvm_answer {
    bool ok;
    bool wrote_map;
    bool keeps_frame_pointer; /* only in answer to the first question */
    struct error failure;
};

bool jvm_converse(const struct jvm_question *question, struct jvm_answer *answer,
                  struct error *err);
