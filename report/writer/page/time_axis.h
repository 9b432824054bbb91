/* The page's time, which counts as rpt's --time does: from each side's start, or by the date. */
#pragma once

#include <jansson.h>

#include "report/view/view.h"

struct time_axis {
    const struct selection *selection;
    bool by_date;     /* only dates would select the same samples again */
    uint64_t zero_ns; /* the date of time 0, if so */
};

struct time_axis time_axis_of(const struct report *report);

/* `time_ns` is in the time of `side`, which is the report's selection or its base. */
uint64_t time_axis_place(const struct time_axis *axis, const struct selection *side,
                         uint64_t time_ns);

/* Adds the times of an `EventData` of model/data.js. */
void time_axis_put(const struct time_axis *axis, json_t *event);
