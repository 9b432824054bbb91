/* A view turns a selection into a table, which a writer then prints in any format. */
#pragma once

#include "report/aggregate/diff.h"
#include "report/aggregate/field.h"
#include "report/aggregate/health/health.h"
#include "report/view/given.h"
#include "report/view/table.h"
#include "report/view/terminal.h"

enum output_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };
enum sort_key { SORT_SAMPLES, SORT_SYMBOL, SORT_IMAGE, SORT_SOURCE, SORT_ADDRESS };

/* What the command line asks of any view. */
struct view_options {
    enum output_format format;
    bool no_header, every_warning;
    struct terminal terminal; /* zeroed unless a table is printed as text on one */

    bool inlines, inclusive, invert;
    bool show_kernel; /* in the stacks of waits */
    string_array group_fields;
    bool accumulated, show_source, show_address, long_names;
    enum demangling demangling;

    bool has_threshold;
    double threshold_percent; /* rows below it are left out */
    uint64_t top;             /* 0: all rows, or on a terminal those that fit */
    u32_array sort_keys;      /* enum sort_key */
    bool reverse;
    uint64_t step_ns; /* of the timeline; 0 lets it choose */

    const char *symbol; /* to annotate; NULL: the hottest ones */
    bool assembly;
    string_array source_dirs, source_maps, source_prefixes;

    struct given given;
};

/* All that a view may read. */
struct report {
    const struct view_options *options;
    const struct selection *selection;
    const struct health *health;
    /* These are NULL without --diff. The base's selection is `diff->before`. */
    const struct diff *diff;
    const struct health *base_health;
};

struct view {
    const char *name;
    unsigned keys;      /* the buckets that it reads: a mask of enum bucket_key */
    bool takes_diff;    /* else --diff is wrong usage */
    bool shows_callers; /* truncated stacks distort it */
    bool (*tabulate)(const struct report *report, struct table *table, struct error *err);
    bool reads_single_samples; /* which a store does not keep */
};

extern const struct view images_view, symbols_view, lines_view, details_view, processes_view,
    threads_view, cpus_view, cgroups_view, hosts_view, tree_view, callgraph_view, annotate_view,
    info_view, waits_view, wakers_view, fields_view;
