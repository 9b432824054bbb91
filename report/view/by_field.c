/* The view that has one row for each value of an event's fields. */
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/layout.h"

struct value_groups {
    struct layout layout;
    const string_array *names;
    enum side side; /* that is being read */
    struct interner keys;
    ARRAY(struct cell) labels; /* one for each name of each group */
    ARRAY(struct measure) measures;
    struct buffer key;
};

static enum cell_type cell_type_of(enum value_type type)
{
    switch (type) {
    case VALUE_SIGNED:
        return CELL_SIGNED;
    case VALUE_ADDRESS:
        return CELL_ADDRESS;
    case VALUE_TEXT:
        return CELL_LINE;
    default:
        return CELL_NUMBER;
    }
}

static void collect(void *context, const struct sample *sample)
{
    struct value_groups *groups = context;
    size_t first_label = groups->labels.count;

    groups->key.size = 0;
    for (size_t i = 0; i < groups->names->count; i++) {
        struct field_value value = sample_value(&sample->fields, groups->names->items[i]);
        bool wants_text =
            holds_text(groups->layout.table->columns.items[groups->layout.figures.count + i].type);
        struct cell cell = {0};

        if (value.field && wants_text && value.text)
            cell = text_cell(interner_string(&groups->layout.table->strings, value.text));
        else if (value.field && !wants_text && !value.text)
            cell = number_cell(value.number);
        cell_put_key(&groups->key, cell);
        array_push(&groups->labels, cell);
    }

    uint32_t group = interner_add(&groups->keys, buffer_bytes(&groups->key));

    if (group <= groups->measures.count)
        groups->labels.count = first_label;
    array_extend(&groups->measures, group);
    measure_add_bucket(&groups->measures.items[group - 1], groups->side,
                       &(struct bucket){.state = sample->state, .amount = sample->amount});
}

/* A field called "weight" or "samples" must not hide that figure in JSON. */
static const char *free_key(struct table *table, const char *name)
{
    array_each (column, &table->columns)
        if (column->key && same_string(column->key, name))
            return table_printf(table, "field_%s", name);
    return name;
}

static bool add_columns(struct value_groups *groups, struct error *err)
{
    const struct profile_event *event = groups->layout.report->selection->event;
    struct table *table = groups->layout.table;

    layout_add_columns(&groups->layout, 1);
    array_each (name, groups->names) {
        const struct sample_field *field = event_field_require(event, *name, err);

        if (!field)
            return false;
        array_push(&table->columns,
                   (struct column){free_key(table, *name), *name, cell_type_of(field->type)});
    }
    return true;
}

static void add_rows(struct value_groups *groups)
{
    struct layout *layout = &groups->layout;
    size_t width = groups->names->count;
    entry_array entries = {0};

    array_each (measure, &groups->measures)
        array_push(&entries, (struct entry){.own = measure, .reference = (uint32_t)entries.count});
    layout->diff.critical_score =
        MAX(layout->diff.critical_score, diff_critical_score(entries.count));
    layout_sort(layout, &entries);
    layout_cut_rows(layout, &entries);
    layout_reorder(layout, &entries);
    array_each (entry, &entries)
        memcpy(layout_add_row(layout, entry, (struct row){0}),
               &groups->labels.items[entry->reference * width], width * sizeof(struct cell));
    array_free(&entries);
}

static bool tabulate(const struct report *report, struct table *table, struct error *err)
{
    struct value_groups groups = {.names = &report->options->group_fields};

    layout_init(&groups.layout, report, table, OWN_ONLY);

    bool ok = add_columns(&groups, err);

    for (; ok && groups.side <= (report->diff ? SIDE_BASE : SIDE_CURRENT); groups.side++)
        ok = selection_visit(groups.layout.groups.grouping.sides[groups.side], collect, &groups,
                             err);
    if (ok)
        add_rows(&groups);
    interner_free(&groups.keys);
    array_free(&groups.labels);
    array_free(&groups.measures);
    buffer_free(&groups.key);
    layout_free(&groups.layout);
    return ok;
}

const struct view fields_view = {"group-by", 0, .takes_diff = true, .tabulate = tabulate,
                                 .reads_single_samples = true};
