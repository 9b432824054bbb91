/* Totals as text, JSON, CSV, or ocount's brief form. */
#pragma once

#include "format/support/buffer.h"
#include "record/count/count.h"
#include "record/count/totals.h"

struct count_report {
    const struct count_request *request;
    const char *target;
    const string_array *notes;
    const total_array *totals;
    uint64_t from_ns, to_ns; /* since counting began */
};

/* Appends whole lines. */
void count_report_print(const struct count_report *report, struct buffer *out);
