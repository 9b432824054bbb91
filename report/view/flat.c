/* The views that have one row for each group. */
#include "format/support/text.h"
#include "report/aggregate/call_tree.h"
#include "report/source/lookup.h"
#include "report/view/layout.h"

/* Frees the layout, whose groups have their fields. */
static bool tabulate(struct layout *layout)
{
    struct groups *groups = &layout->groups;
    struct measure *totals = NULL;
    entry_array entries = {0};

    groups_add_up(groups);
    if (layout->emphasis != OWN_ONLY) {
        struct call_tree *tree = call_tree_new(groups);

        totals = call_tree_totals(tree);
        call_tree_free(tree);
    }
    for (uint32_t group = 1; group < groups_end(groups); group++)
        array_push(&entries, (struct entry){group, &groups->own.items[group],
                                            totals ? &totals[group] : NULL});
    layout_add_columns(layout, entries.count);
    layout_sort(layout, &entries);
    layout_cut_rows(layout, &entries);
    layout_reorder(layout, &entries);
    array_each (entry, &entries)
        layout_add_row(layout, entry, (struct row){0});
    array_free(&entries);
    free(totals);
    layout_free(layout);
    return true;
}

static void init_for_code(struct layout *layout, const struct report *report, struct table *table)
{
    layout_init(layout, report, table, report->options->inclusive ? OWN_THEN_TOTAL : OWN_ONLY);
}

static bool tabulate_images(const struct report *report, struct table *table,
                            struct error *err UNUSED)
{
    struct layout layout;

    init_for_code(&layout, report, table);
    groups_add_field(&layout.groups, FIELD_IMAGE, true);
    return tabulate(&layout);
}

static bool tabulate_symbols(const struct report *report, struct table *table,
                             struct error *err UNUSED)
{
    struct layout layout;

    init_for_code(&layout, report, table);
    layout_add_function_fields(&layout);
    return tabulate(&layout);
}

static bool tabulate_places(const struct report *report, struct table *table, bool addresses)
{
    struct layout layout;

    init_for_code(&layout, report, table);
    if (addresses)
        groups_add_field(&layout.groups, FIELD_ADDRESS, true);
    groups_add_field(&layout.groups, FIELD_SOURCE, true);
    groups_add_field(&layout.groups, FIELD_FILE, false);
    groups_add_field(&layout.groups, FIELD_LINE, false);
    layout_add_function_fields(&layout);
    return tabulate(&layout);
}

static bool tabulate_lines(const struct report *report, struct table *table,
                           struct error *err UNUSED)
{
    return tabulate_places(report, table, false);
}

static bool tabulate_details(const struct report *report, struct table *table,
                             struct error *err UNUSED)
{
    return tabulate_places(report, table, true);
}

/* Text leaves out the columns that would say the same, or nothing, in every row. */
struct variety {
    bool hosts, inner_pids, cgroups, commands, labels;
};

static struct variety variety_of(const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    struct variety variety = {0};

    array_each (bucket, &selection->buckets) {
        uint32_t thread = bucket->thread, first = selection->buckets.items[0].thread;
        const struct tape_header *header = &thread_recording(profile, thread)->header;

        variety.hosts |= !same_string(header->host, thread_recording(profile, first)->header.host);
        variety.labels |= header->labels.count > 0;
        variety.inner_pids |= thread_process(profile, thread)->inner_pid > 0;
        variety.commands |= *thread_process(profile, thread)->command != '\0';
        variety.cgroups |=
            !same_string(thread_cgroup(profile, thread)->path, thread_cgroup(profile, first)->path);
    }
    variety.cgroups |= variety.inner_pids;
    return variety;
}

static bool tabulate_tasks(const struct report *report, struct table *table, bool threads)
{
    struct variety variety = variety_of(report->selection);
    struct layout layout;
    struct groups *groups = &layout.groups;

    layout_init(&layout, report, table, OWN_ONLY);
    groups_add_field(groups, FIELD_PID, true);
    groups_add_field(groups, FIELD_INNER_PID, variety.inner_pids);
    groups_add_field(groups, FIELD_PROCESS_IDENTITY, false);
    if (threads) {
        groups_add_field(groups, FIELD_TID, true);
        groups_add_field(groups, FIELD_THREAD_IDENTITY, false);
    }
    groups_add_field(groups, FIELD_PROCESS, true);
    if (!report->diff)
        groups_add_field(groups, FIELD_HOST, variety.hosts);
    groups_add_field(groups, FIELD_MAIN_CGROUP, variety.cgroups && !threads);
    groups_add_field(groups, threads ? FIELD_THREAD : FIELD_COMMAND, threads || variety.commands);
    return tabulate(&layout);
}

static bool tabulate_processes(const struct report *report, struct table *table,
                               struct error *err UNUSED)
{
    return tabulate_tasks(report, table, false);
}

static bool tabulate_threads(const struct report *report, struct table *table,
                             struct error *err UNUSED)
{
    return tabulate_tasks(report, table, true);
}

static bool tabulate_field(const struct report *report, struct table *table, enum field field)
{
    struct layout layout;

    layout_init(&layout, report, table, OWN_ONLY);
    groups_add_field(&layout.groups, field, true);
    if (field == FIELD_HOST)
        groups_add_field(&layout.groups, FIELD_LABELS, variety_of(report->selection).labels);
    return tabulate(&layout);
}

static bool tabulate_cpus(const struct report *report, struct table *table,
                          struct error *err UNUSED)
{
    return tabulate_field(report, table, FIELD_CPU);
}

static bool tabulate_cgroups(const struct report *report, struct table *table,
                             struct error *err UNUSED)
{
    return tabulate_field(report, table, FIELD_CGROUP);
}

static bool tabulate_hosts(const struct report *report, struct table *table,
                           struct error *err UNUSED)
{
    return tabulate_field(report, table, FIELD_HOST);
}

const struct view images_view = {"images", BY_FRAME, true, .tabulate = tabulate_images};
const struct view symbols_view = {"symbols", BY_FRAME, true, .tabulate = tabulate_symbols};
const struct view lines_view = {"lines", BY_FRAME, true, .tabulate = tabulate_lines};
const struct view details_view = {"details", BY_FRAME, true, .tabulate = tabulate_details};
const struct view processes_view = {"processes", BY_THREAD, true, .tabulate = tabulate_processes};
const struct view threads_view = {"threads", BY_THREAD, true, .tabulate = tabulate_threads};
const struct view cpus_view = {"cpus", BY_CPU, true, .tabulate = tabulate_cpus};
const struct view cgroups_view = {"cgroups", BY_THREAD, true, .tabulate = tabulate_cgroups};
const struct view hosts_view = {"hosts", BY_THREAD, true, .tabulate = tabulate_hosts};
