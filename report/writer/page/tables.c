#include "report/writer/page/tables.h"

#include <math.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/source/function_names.h"
#include "report/writer/names.h"
#include "report/writer/page/code.h"
#include "report/writer/page/origin.h"
#include "report/writer/page/packing.h"
#include "report/writer/page/rows.h"
#include "report/writer/page/tasks.h"
#include "report/writer/page/time_axis.h"
#include "report/writer/page/waits.h"
#include "report/writer/quote.h"
#include "report/writer/stack_tree.h"

enum {
    MOST_ROWS = 2000000,
    FEWEST_TICKS = 100,
};

struct site {
    uint32_t frame; /* twice the function's number, plus 1 where it was inlined */
    struct code_place place;
};

struct tables {
    const struct report *report;
    json_t *event, *functions, *processes, *threads;
    struct time_axis axis;
    struct interner function_keys; /* in the order of `functions` */
    struct interner sites;         /* each is a struct site */
    struct stack_tree stacks;      /* whose keys are sites, from 0 */
    struct page_waits waits;
    struct page_rows rows;
};

/* How the rows of one selection, the main one or a diff's base, enter the tables. */
struct source {
    struct tables *tables;
    const struct selection *selection;
    const struct diff *diff; /* may be NULL */
    struct page_code *code;  /* NULL for a base */
    struct stack_mapper mapper;
    struct wait_stacks wait_stacks;
    struct page_tasks tasks;
    /* For each function and frame of the profile: its number in `tables`, plus 1. */
    uint32_t *functions, *sites;
};

static const char *kind_name(enum image_kind kind)
{
    switch (kind) {
    case IMAGE_NATIVE:
    case IMAGE_VDSO:
        return "native";
    case IMAGE_KERNEL:
        return "kernel";
    case IMAGE_JIT:
        return "jit";
    default:
        return "other";
    }
}

static bool is_base(const struct source *source)
{
    return source->diff && source->selection == source->diff->before;
}

/* What --focus sees of a function, where that is not the name that the page shows. */
static void add_other_names(json_t *entry, const struct profile_function *function)
{
    const char *plain = profile_function_plain_name(function);
    struct buffer full = {0};

    if (!same_string(plain, json_string_value(json_object_get(entry, "name"))))
        json_put(entry, "plain", json_text(plain));
    if (function_put_full_name(function, &full) && !same_string(buffer_string(&full), plain))
        json_put(entry, "full", json_text(buffer_string(&full)));
    buffer_free(&full);
}

/* Functions are told apart by name and image name, as in every other view. */
static uint32_t add_function(struct source *source, uint32_t row)
{
    const struct profile *profile = &source->selection->profile;
    const struct profile_function *function = &profile->functions.items[row];
    const struct diff *diff = source->diff;
    const char *name = diff ? diff_symbol_name(diff, source->selection, row) : function->name;
    const struct profile_image *image = &profile->images.items[function->image];
    const char *image_name =
        is_base(source) ? diff_base_image_name(diff, function->image) : image->name;
    struct tables *tables = source->tables;
    struct buffer key = {0};

    buffer_put(&key, image_name, strlen(image_name) + 1);
    buffer_put_string(&key, name);

    uint32_t id = interner_add(&tables->function_keys, buffer_bytes(&key));

    buffer_free(&key);
    if (id <= json_array_size(tables->functions))
        return id;

    json_t *entry = json_push(tables->functions,
                              json_pack("{so so ss}", "name", name_json(name), "image",
                                        name_json(image_name), "kind", kind_name(image->kind)));

    add_other_names(entry, function);
    if (function->unnamed)
        json_put(entry, "unnamed", json_true());
    if (function->role == FUNCTION_OF_LANGUAGE || function->role == FUNCTION_OF_INTERPRETER)
        json_put(entry, "role",
                 json_string(function->role == FUNCTION_OF_LANGUAGE ? "language" : "interpreter"));
    if (image->kind == IMAGE_MARKER)
        json_put(entry, "marker", json_true());
    if (function->file) {
        json_put(entry, "file", name_json(profile->files.items[function->file].path));
        json_put(entry, "line", json_integer(function->line));
    }
    return id;
}

static uint32_t site_of(void *context, uint32_t row)
{
    struct source *source = context;
    const struct profile_frame *frame = &source->selection->profile.frames.items[row];
    uint32_t *function = &source->functions[frame->function];

    if (source->sites[row])
        return source->sites[row] - 1;
    if (!*function)
        *function = add_function(source, frame->function);

    struct site site = {(*function - 1) << 1 | (frame->inlined_into != 0)};

    if (source->code)
        site.place = page_code_place(source->code, row, *function - 1);
    source->sites[row] =
        interner_add(&source->tables->sites, (struct bytes){(uint8_t *)&site, sizeof site});
    return source->sites[row] - 1;
}

static void add_sample(void *context, const struct sample *sample)
{
    struct source *source = context;
    const struct wait_facts *wait = &sample->wait;
    struct page_row row = {
        .thread = page_tasks_thread(&source->tasks, sample->thread, sample->time_ns),
        .stack = stack_mapper_node(&source->mapper, sample->stack),
        .state = sample->state,
        .amount = sample->amount,
    };

    if (sample->state != STATE_RUNNING && source->selection->event->off_cpu) {
        row.cause =
            page_waits_add(&source->tables->waits, &source->mapper, &source->wait_stacks, sample);
        if (sample->fields.block && sample->fields.block->sums)
            row.carried = sample->fields.block->sums[sample->fields.row].carried;
        row.length_ns = wait->sampled ? wait->length_ns : 0;
    }
    page_rows_add(&source->tables->rows,
                  time_axis_place(&source->tables->axis, source->selection, sample->time_ns), row);
}

/* Of a base from another window or other hosts, only the buckets are to scale. */
static bool add_samples(struct source *source, struct error *err)
{
    struct selection visited = *source->selection;

    if (page_folds_interpreter(source->tables->report))
        visited.fold = (struct interpreter_fold){0};
    if (!visited.filter.as_base)
        return selection_visit(&visited, add_sample, source, err);
    array_each (bucket, &source->selection->buckets)
        add_sample(source, &(struct sample){.thread = bucket->thread,
                                            .stack = bucket->stack,
                                            .state = bucket->state,
                                            .amount = bucket->amount});
    return true;
}

static bool add_selection(struct tables *tables, const struct selection *selection,
                          struct page_code *code, struct error *err)
{
    const struct profile *profile = &selection->profile;
    struct source source = {
        .tables = tables,
        .selection = selection,
        .diff = tables->report->diff,
        .code = code,
        .mapper = {&tables->stacks, profile, site_of, &source},
        .tasks = {tables->report, selection, tables->processes, tables->threads},
        .functions = memory_zeroed(profile->functions.count, sizeof(uint32_t)),
        .sites = memory_zeroed(profile->frames.count, sizeof(uint32_t)),
    };

    if (selection->event->off_cpu)
        wait_stacks_update(&source.wait_stacks, profile);

    bool ok = add_samples(&source, err);

    page_tasks_finish(&source.tasks);
    if (code)
        page_code_put(code, source.functions, tables->event);
    stack_mapper_free(&source.mapper);
    wait_stacks_free(&source.wait_stacks);
    free(source.functions);
    free(source.sites);
    return ok;
}

static bool starts_thread(const struct page_row *rows, size_t index)
{
    return !index || rows[index].thread != rows[index - 1].thread;
}

/* The weight of a sample, averaged by weight; 0 where the plain mean says the same. */
static uint64_t typical_weight(struct amount amount)
{
    const double rounding = 1e-6;
    double weight = (double)amount.weight;

    if (!weight ||
        fabs(amount.squares * (double)amount.samples / weight - weight) <= rounding * weight)
        return 0;
    return (uint64_t)fmax(fmin(amount.squares / weight + 0.5, 0x1p63), 1);
}

static struct site site_at(const struct tables *tables, size_t index)
{
    struct site site;

    memcpy(&site, tables->sites.entries.items[index].data, sizeof site);
    return site;
}

/* In the order in which model/data.js reads them. */
static void put_columns(const struct tables *tables, struct buffer *out)
{
    const struct stack_node *nodes = tables->stacks.nodes.items;
    const struct page_row *rows = tables->rows.list.items;
    size_t stack_count = tables->stacks.nodes.count + 1, row_count = tables->rows.list.count;
    size_t thread_count = json_array_size(tables->threads),
           site_count = tables->sites.entries.count;
    size_t wait_count = tables->report->selection->event->off_cpu ? row_count : 0;

    put_column(out, i, site_count, site_at(tables, i).frame);
    put_column(out, i, site_count, site_at(tables, i).place.file);
    put_column(out, i, site_count, site_at(tables, i).place.line);
    put_column(out, i, site_count, site_at(tables, i).place.body);
    put_column(out, i, site_count, site_at(tables, i).place.offset);
    put_column(out, i, stack_count, i ? i - nodes[i - 1].parent : 0);
    put_column(out, i, stack_count, i ? nodes[i - 1].key : 0);
    put_column(out, i, thread_count + 1, first_index_where(row, row_count, rows[row].thread >= i));
    put_column(out, i, row_count, rows[i].tick - (starts_thread(rows, i) ? 0 : rows[i - 1].tick));
    put_column(out, i, row_count, rows[i].stack);
    put_column(out, i, row_count, rows[i].state);
    put_column(out, i, wait_count, rows[i].cause);
    put_column(out, i, wait_count, rows[i].length_ns);
    put_column(out, i, wait_count, rows[i].carried);
    put_column(out, i, row_count, rows[i].amount.samples);
    put_column(out, i, row_count, rows[i].amount.weight);
    put_column(out, i, row_count, typical_weight(rows[i].amount));
}

static void put_tables(struct tables *tables)
{
    struct buffer columns = {0};

    page_rows_settle(&tables->rows);
    put_columns(tables, &columns);
    page_waits_put(&tables->waits, &columns, tables->event);
    json_put(tables->event, "packed", page_pack(buffer_bytes(&columns)));
    json_put(tables->event, "tick", json_real((double)tables->rows.tick_ns));
    buffer_free(&columns);
}

static void tables_init(struct tables *tables, const struct report *report)
{
    const struct selection *selection = report->selection;
    json_t *event = allocated(json_pack(
        "{so so sb sb sb sb sb}", "weightField", name_json(selection->weight_field), "name",
        name_json(selection->event->name), "countsTime", selection->event->counts_time, "waits",
        selection->event->off_cpu, "isWall", selection->event->is_wall, "hasSums",
        selection->sources->tick_ns != 0, "lacksIdleSamples", selection->idle.samples != 0));

    *tables = (struct tables){report, event, .axis = time_axis_of(report)};
    tables->functions = json_put(event, "functions", json_array());
    tables->processes = json_put(event, "processes", json_array());
    tables->threads = json_put(event, "threads", json_array());
    time_axis_put(&tables->axis, event);
    /* The page selects whole microseconds, but clips a wait wherever that falls. */
    tables->rows.tick_ns = selection->sources->tick_ns ?: selection->event->off_cpu ? 1 : NS_PER_US;
    tables->rows.longest_tick_ns = (selection->end_ns - selection->start_ns) / FEWEST_TICKS;
    tables->rows.most = MOST_ROWS;
}

json_t *page_tables(const struct report *report, struct error *err)
{
    struct page_code *code = page_code_new(report);
    struct tables tables;

    tables_init(&tables, report);

    bool ok = add_selection(&tables, report->selection, code, err) &&
              (!report->diff || add_selection(&tables, report->diff->before, NULL, err));

    if (ok)
        put_tables(&tables);
    else
        json_decref(tables.event);
    page_code_free(code);
    interner_free(&tables.function_keys);
    interner_free(&tables.sites);
    page_waits_free(&tables.waits);
    stack_tree_free(&tables.stacks);
    array_free(&tables.rows.list);
    return ok ? tables.event : NULL;
}
