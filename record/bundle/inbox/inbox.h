/* The bounded queue to the bundle's thread. Putting never waits, and repeats take no room. */
#pragma once

#include "format/kernel_record.h"
#include "record/bundle/opener/locate.h"
#include "record/target/proc.h"

enum notice_kind {
    NOTICE_FILE,
    NOTICE_VDSO,
    NOTICE_JITDUMP,
    NOTICE_GENERATED_CODE, /* executable memory without a file on disk */
    NOTICE_RUNTIME,        /* the library of one that can be asked for names */
    NOTICE_FORK,
    NOTICE_EXEC,
};

struct notice {
    enum notice_kind kind;
    struct mapped mapped; /* FORK and EXEC have no mapping */
    uint64_t born_ns;     /* of the process's last fork or exec, or 0 if that was not seen */
};

void notice_free(struct notice *notice);
/* Whether the process that has the notice's pid now is the one that had it then. */
bool notice_is_about(const struct notice *notice, const struct process_stat *stat);

struct inbox;

struct inbox *inbox_new(void);
void inbox_free(struct inbox *inbox);

/* From any thread. Each returns whether the inbox has stopped being empty. */
bool inbox_put_record(struct inbox *inbox, const struct kernel_record *record, uint64_t time_ns);
bool inbox_put_process(struct inbox *inbox, const struct tape_process *process);

/* The oldest notice, for notice_free(); or NULL. */
struct notice *inbox_take(struct inbox *inbox);
bool inbox_is_empty(struct inbox *inbox);
/* How many mappings have found no room, or are still waiting. */
uint64_t inbox_missed_count(struct inbox *inbox);
