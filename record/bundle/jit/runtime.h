/* One program that generates code, with the files in which it names that code. */
#pragma once

#include "record/bundle/inbox.h"
#include "record/bundle/jit/jit_file.h"
#include "record/bundle/jit/owner.h"
#include "record/jvm/jvm.h"

struct runtime {
    struct owner owner;
    uint64_t start_ticks;
    uint64_t born_ns; /* files that are older are another program's */
    uint64_t seen_ns; /* a time at which it was running */
    uint32_t group;   /* of its omissions */
    char *complaint;  /* the last of them */

    struct held_file tmp; /* held, since a container's is out of reach once it has exited */
    struct jit_file map, dump;
    struct mapped dump_mapping; /* its path is NULL if there is none */
    uint64_t next_look_ns;      /* for a map */

    bool is_jvm;
    struct jvm jvm;
    int64_t map_seen_ns, map_copied_ns; /* times of modification of a JVM's map */
};

/* NULL if the process is gone without a trace. */
struct runtime *runtime_new(const struct desk *desk, const struct notice *notice);
/* Also keeps its files out of later rotated files. */
void runtime_end(struct runtime *runtime, const struct desk *desk);
void runtime_free(struct runtime *runtime);

bool runtime_is_alive(const struct runtime *runtime);
void runtime_see_jitdump(struct runtime *runtime, const struct desk *desk,
                         const struct mapped *mapped);
/* Whether it has a jitdump that is still in use. */
bool runtime_has_jitdump(const struct runtime *runtime);

/* Writes what its files have gained. Unless `completely`, some of that may wait for a later call.
 */
void runtime_follow(struct runtime *runtime, const struct desk *desk, bool completely);
