/* Each function, with those that call it and those that it calls. */
#include "report/aggregate/call_tree.h"
#include "report/aggregate/inclusive.h"
#include "report/view/layout.h"

enum { FUNCTIONS_ON_A_TERMINAL = 10 };

/* Lists through edges, which are numbered from 1, are indexed by enum row_role. */
struct edge {
    uint32_t groups[ROW_CALLEE + 1]; /* the caller and the callee */
    uint32_t next[ROW_CALLEE + 1];   /* the callee's next caller, and the caller's next callee */
};

struct graph {
    struct layout layout;
    ARRAY(struct edge) edges;
    uint32_t (*first_edges)[ROW_CALLEE + 1]; /* for each group */
    struct measure *edge_totals, *group_totals;
};

static uint32_t add_edge(struct graph *graph, uint32_t caller, uint32_t callee)
{
    uint32_t number = (uint32_t)graph->edges.count;
    struct edge *edge = array_add(&graph->edges);

    edge->groups[ROW_CALLER] = caller;
    edge->groups[ROW_CALLEE] = callee;
    edge->next[ROW_CALLER] = graph->first_edges[callee][ROW_CALLER];
    edge->next[ROW_CALLEE] = graph->first_edges[caller][ROW_CALLEE];
    graph->first_edges[callee][ROW_CALLER] = graph->first_edges[caller][ROW_CALLEE] = number;
    return number;
}

static void build(struct graph *graph)
{
    struct groups *groups = &graph->layout.groups;
    struct id_map numbers = {0};
    call_tree tree = {0};

    groups_add_up(groups);
    call_tree_build(&tree, groups, 0);

    uint32_t *edge_of_node = memory_zeroed(tree.count, sizeof *edge_of_node);

    graph->first_edges = memory_zeroed(groups_end(groups), sizeof *graph->first_edges);
    array_extend(&graph->edges, 1);
    for (size_t node = 1; node < tree.count; node++) {
        uint32_t caller = tree.items[tree.items[node].parent].group;
        uint32_t callee = tree.items[node].group;

        if (caller && !id_map_get(&numbers, caller, callee))
            id_map_set(&numbers, caller, callee, add_edge(graph, caller, callee));
        edge_of_node[node] = id_map_get(&numbers, caller, callee);
    }
    graph->edge_totals = call_tree_totals(&tree, edge_of_node, graph->edges.count);
    graph->group_totals = inclusive_totals(groups);
    free(edge_of_node);
    id_map_free(&numbers);
    array_free(&tree);
}

static void add_neighbours(struct graph *graph, uint32_t group, enum row_role role)
{
    entry_array entries = {0};

    for (uint32_t edge = graph->first_edges[group][role]; edge;
         edge = graph->edges.items[edge].next[role])
        array_push(&entries, (struct entry){graph->edges.items[edge].groups[role],
                                            .total = &graph->edge_totals[edge]});
    layout_sort(&graph->layout, &entries);
    array_each (entry, &entries)
        layout_add_row(&graph->layout, entry, (struct row){.role = role});
    array_free(&entries);
}

static void limit_functions(struct layout *layout, entry_array *entries)
{
    uint64_t top = layout->report->options->top;
    struct table *table = layout->table;

    if (!top && table->footer && entries->count > FUNCTIONS_ON_A_TERMINAL) {
        top = FUNCTIONS_ON_A_TERMINAL;
        free(table->footer);
        table->footer = string_printf("The %d hottest, without calls under %g%%; see --top and -t.",
                                      FUNCTIONS_ON_A_TERMINAL, layout->threshold_percent);
    }
    if (top)
        entries->count = MIN(entries->count, top);
}

static bool tabulate(const struct report *report, struct table *table, struct error *err UNUSED)
{
    struct graph graph = {0};
    struct layout *layout = &graph.layout;
    entry_array entries = {0};

    table->shape = TABLE_GRAPH;
    layout_init(layout, report, table, TOTAL_THEN_OWN);
    layout_add_function_fields(layout);
    layout_prune_for_terminal(layout);
    layout->own_first = !report->options->inclusive;
    build(&graph);
    layout_add_columns(layout, groups_end(&layout->groups) + graph.edges.count);
    for (uint32_t group = 1; group < groups_end(&layout->groups); group++)
        array_push(&entries, (struct entry){group, &layout->groups.own.items[group],
                                            &graph.group_totals[group]});
    layout_sort(layout, &entries);
    limit_functions(layout, &entries);
    layout_reorder(layout, &entries);
    array_each (entry, &entries) {
        layout_add_row(layout, entry, (struct row){0});
        add_neighbours(&graph, entry->group, ROW_CALLER);
        add_neighbours(&graph, entry->group, ROW_CALLEE);
    }
    array_free(&entries);
    array_free(&graph.edges);
    free(graph.first_edges);
    free(graph.edge_totals);
    free(graph.group_totals);
    layout_free(layout);
    return true;
}

const struct view callgraph_view = {"callgraph", BY_STACK, .takes_diff = true,
                                    .shows_callers = true, .tabulate = tabulate};
