/* One program that generates code, with the files in which it names that code. */
#pragma once

#include "record/bundle/inbox/inbox.h"
#include "record/bundle/jit/jit_file.h"
#include "record/runtime/asker.h"
#include "record/target/owner.h"

struct jit_process {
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

    const struct known_runtime *runtime; /* or NULL */
    bool writes_for_rec;                 /* so rec removes its files */
    struct asker asker;                  /* has no runtime unless the process must be asked */
    int64_t map_seen_ns,
        map_copied_ns; /* times of modification of a map that it writes when asked */
};

/* NULL if the process is gone without a trace. */
struct jit_process *jit_process_new(const struct bundle_context *context,
                                    const struct notice *notice);
/* Also keeps its files out of later rotated files. */
void jit_process_end(struct jit_process *process, const struct bundle_context *context);
void jit_process_free(struct jit_process *process);

bool jit_process_is_alive(const struct jit_process *process);
void jit_process_see_jitdump(struct jit_process *process, const struct bundle_context *context,
                             const struct mapped *mapped);
/* Whether it has a jitdump that is still in use. */
bool jit_process_has_jitdump(const struct jit_process *process);

/* Writes what its files have gained. Unless `completely`, some of that may wait. */
void jit_process_follow(struct jit_process *process, const struct bundle_context *context,
                        bool completely);
