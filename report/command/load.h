/* From the command line to the selections that a view reads. */
#pragma once

#include "report/command/history_side.h"

/* The profile that is reported on, or the base of a diff. */
struct loaded_side {
    struct history_side history;
    struct sources sources;
    struct selection *selection;
    struct health health;
};

/* Starts zeroed, and needs load_free() even after a failure. */
struct loaded_report {
    struct loaded_side current, base;
    struct diff diff;
    struct report report;
};

/* Finds the files. It is quick, so that a wrong name is reported before anything is written. */
bool load_choose(struct loaded_report *loaded, const struct settings *settings, struct error *err);
/* Converts and reads them, and fills in `report`, which points into `settings`. */
bool load_report(struct loaded_report *loaded, const struct settings *settings, struct error *err);
/*
 * The same files and times as `first`, which must outlive `again`, for other `settings`: another
 * view, event or filter of threads and code, and perhaps no base. Nothing is converted.
 */
bool load_again(struct loaded_report *again, const struct loaded_report *first,
                const struct settings *settings, struct error *err);
void load_free(struct loaded_report *loaded);
