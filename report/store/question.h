/* Asking a store for the sums that one view needs. */
#pragma once

#include "format/store/clickhouse.h"
#include "report/select/filter.h"
#include "report/source/sums.h"

/* The server adds up whatever these do not tell apart. */
enum thread_detail { THREADS_BY_NAME, THREADS_BY_HOST, THREADS_EACH };
enum code_detail { CODE_BY_IMAGE, CODE_BY_FUNCTION, CODE_BY_STACK };

struct store_question {
    const struct filter *filter; /* its times are dates, on whole minutes */
    bool is_base;
    enum thread_detail threads;
    enum code_detail code;
    bool by_minute;
    bool may_be_coarser; /* where the detail of threads and minutes would be too many rows */
    bool wants_every_event, wants_machine_code;
};

struct store_answer {
    struct sums *sums;
    uint64_t tick_ns; /* how much time a row stands for */
    /* The server has applied the criteria of threads, and the rows may no longer show them. */
    bool filtered_threads;
};

/* The caller frees `answer->sums`, also after a failure. */
bool store_ask(struct clickhouse *server, const struct store_question *question,
               struct store_answer *answer, struct error *err);
