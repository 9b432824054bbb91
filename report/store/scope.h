/* The loads that a question is about: those that count, of its hosts and its window. */
#pragma once

#include "format/store/schema.h"
#include "format/support/hash.h"
#include "report/store/question.h"

/* The caller sets the first three fields, and zeroes the rest. */
struct scope {
    struct clickhouse *server;
    const struct store_question *question;
    struct sums *sums;

    uint64_t from_ns, to_ns; /* whole minutes, within the recordings and the days that are kept */
    char *days;              /* the condition on the column `day` */
    /* Fixed once, so that loads which finish meanwhile show in none of the queries. */
    u64_array attempts, recordings;
    struct id_map row_of_attempt, row_of_recording; /* rows of the profile's recordings */
    struct interner event_names;                    /* numbered as the profile's events */
    uint64_t sum_rows;                              /* about how many lie in the window */
    double hosts_ns;                                /* the time that was recorded, on all hosts */
    bool is_uneven;                                 /* some event's weights differ */
    bool has_whole_loads;                           /* the window cuts none */
};

/* Fills in the scope, and the recordings and events of its sums. Fails if there are none. */
bool scope_find(struct scope *scope, struct error *err);
void scope_free(struct scope *scope);

/* Adds a sentence to the report's notes, and takes it over. */
void scope_note(const struct scope *scope, char *note);
/* Puts one recording in the place of all, for rows that are no longer of any one host. */
void scope_forget_hosts(struct scope *scope);

/* For a row that refers to one that is not there. */
bool scope_fail_lost_rows(const struct scope *scope, struct error *err);
