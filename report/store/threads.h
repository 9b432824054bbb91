/* A store's series and tasks, as the threads of a profile. */
#pragma once

#include "format/wait.h"
#include "report/store/scope.h"

/* What the rows of one series have in common. */
struct series {
    uint64_t id, period;
    uint32_t event; /* 0 if no load in the scope has it */
    uint8_t state, wait_flags, waker;
    uint32_t syscall;
    bool idle;
    uint32_t process_name, thread_name;
};

/* The caller sets `scope`, and zeroes the rest. */
struct store_threads {
    struct scope *scope;
    struct interner names, cgroups;
    ARRAY(struct series) series;
    struct id_map series_numbers;
    struct id_map row_of_task;
    u64_array task_ids; /* by row, from 1 */
    struct interner process_keys;
    struct id_map lifetimes, row_of_name;
};

bool store_threads_read_series(struct store_threads *threads, struct error *err);
/* Adds a thread for each task of the scope's recordings. */
bool store_threads_read_tasks(struct store_threads *threads, struct error *err);
void store_threads_free(struct store_threads *threads);

/* NULL if it is unknown. */
const struct series *store_threads_series(const struct store_threads *threads, uint64_t id);

/* The one thread that stands for all of the series' names in a row of the recordings. */
uint32_t store_threads_by_name(struct store_threads *threads, const struct series *series,
                               uint32_t recording);

/* Whether --comm lets the series pass. */
bool store_threads_name_passes(const struct store_threads *threads, const struct series *series);
