/* The page's processes and threads: those of one selection that have samples. */
#pragma once

#include <jansson.h>

#include "report/view/view.h"

/* Set the first four fields. Both sides of a diff add to the same two arrays, one after the other.
 */
struct page_tasks {
    const struct report *report;
    const struct selection *selection;
    json_t *processes, *threads; /* of model/data.js's Process and Thread */

    u32_array rows;           /* of the profile's threads, in the order of their numbers */
    u32_array number_of_row;  /* 1 + a place in `rows` */
    u64_array last_sample_ns; /* for each of `rows` */
};

/* The thread's place in `threads`, once that is filled. */
uint32_t page_tasks_thread(struct page_tasks *tasks, uint32_t row, uint64_t sample_ns);

/* Fills the arrays, since only now each thread's last name is known, and frees the rest. */
void page_tasks_finish(struct page_tasks *tasks);
