#include "report/writer/page/tables.h"

#include "format/support/units.h"
#include "report/source/lookup.h"
#include "report/writer/deflater.h"
#include "report/writer/json_stream.h"
#include "report/writer/names.h"
#include "report/writer/page/rows.h"
#include "report/writer/stack_tree.h"

enum {
    MOST_ROWS = 2000000,
    FEWEST_TICKS = 100,
};

struct tables {
    json_t *functions, *processes, *threads;
    struct interner function_keys; /* in the order of `functions` */
    struct stack_tree stacks;
    struct page_rows rows;
};

/* How the rows of one selection, the main one or a diff's base, enter the tables. */
struct source {
    struct tables *tables;
    const struct selection *selection;
    const struct diff *diff; /* may be NULL */
    struct stack_mapper mapper;
    /* These hold numbers in `tables`, plus 1. */
    uint32_t *functions, *processes;
    struct id_map threads; /* by lifetime and process */
    ARRAY(struct naming {
        uint32_t row;
        uint64_t time_ns;
    }) namings; /* each thread's latest sample */
    size_t first_thread;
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

    json_t *entry = json_pack("{so so ss}", "name", name_json(name), "image", name_json(image_name),
                              "kind", kind_name(image->kind));

    if (function->file) {
        json_put(entry, "file", name_json(profile->files.items[function->file].path));
        json_put(entry, "line", json_integer(function->line));
    }
    json_push(tables->functions, entry);
    return id;
}

static uint32_t frame_key(void *context, uint32_t row)
{
    struct source *source = context;
    const struct profile *profile = &source->selection->profile;
    const struct profile_frame *frame = &profile->frames.items[row];
    uint32_t *id = &source->functions[frame->function];

    if (!*id)
        *id = add_function(source, frame->function);
    return (*id - 1) << 1 | (frame->inlined_into != 0);
}

static uint32_t process_number(struct source *source, uint32_t thread)
{
    const struct profile *profile = &source->selection->profile;
    const struct profile_process *process = thread_process(profile, thread);
    uint32_t *id = &source->processes[profile->threads.items[thread].process];

    if (!*id) {
        json_push(source->tables->processes,
                  json_pack("{so sI so so}", "name", name_json(process->name), "pid",
                            (json_int_t)process->pid, "host",
                            name_json(thread_recording(profile, thread)->header.host), "command",
                            name_json(process->command)));
        *id = (uint32_t)json_array_size(source->tables->processes);
    }
    return *id - 1;
}

static uint32_t thread_number(struct source *source, const struct sample *sample)
{
    const struct profile_thread *thread = &source->selection->profile.threads.items[sample->thread];
    uint32_t id = id_map_get(&source->threads, thread->lifetime, thread->process);

    if (!id) {
        (void)array_add(&source->namings);
        id = (uint32_t)source->namings.count;
        id_map_set(&source->threads, thread->lifetime, thread->process, id);
    }
    if (sample->time_ns >= source->namings.items[id - 1].time_ns)
        source->namings.items[id - 1] = (struct naming){sample->thread, sample->time_ns};
    return (uint32_t)source->first_thread + id - 1;
}

static uint64_t since_first(const struct selection *selection, uint64_t time_ns)
{
    return time_ns - MIN(time_ns, selection->first_ns);
}

static void add_row(struct source *source, const struct sample *sample, struct amount amount)
{
    struct page_row row = {
        .thread = thread_number(source, sample),
        .stack = stack_mapper_node(&source->mapper, sample->stack),
        .state = sample->state,
        .amount = amount,
    };

    page_rows_add(&source->tables->rows, since_first(source->selection, sample->time_ns), row);
}

static void source_open(struct source *source, struct tables *tables,
                        const struct selection *selection, const struct diff *diff)
{
    const struct profile *profile = &selection->profile;

    *source = (struct source){
        .tables = tables,
        .selection = selection,
        .diff = diff,
        .mapper = {&tables->stacks, profile, frame_key, source},
        .functions = memory_zeroed(profile->functions.count, sizeof(uint32_t)),
        .processes = memory_zeroed(profile->processes.count, sizeof(uint32_t)),
        .first_thread = json_array_size(tables->threads),
    };
}

/* Adds the threads, which only now are known under their last names. */
static void source_close(struct source *source)
{
    const struct profile *profile = &source->selection->profile;

    array_each (naming, &source->namings)
        json_push(source->tables->threads,
                  json_pack("{so sI sI sb}", "name", name_json(thread_name(profile, naming->row)),
                            "tid", (json_int_t)profile->threads.items[naming->row].tid, "process",
                            (json_int_t)process_number(source, naming->row), "ofBase",
                            is_base(source)));
    stack_mapper_free(&source->mapper);
    free(source->functions);
    free(source->processes);
    id_map_free(&source->threads);
    array_free(&source->namings);
}

static void add_sample(void *source, const struct sample *sample)
{
    add_row(source, sample, amount_of(1, sample->weight));
}

static bool add_samples(struct tables *tables, const struct report *report, struct error *err)
{
    const struct selection *selection = report->selection;
    struct source source;

    /* The page selects whole microseconds, but clips a wait wherever that falls. */
    tables->rows.tick_ns = selection->event->off_cpu ? 1 : NS_PER_US;
    tables->rows.longest_tick_ns = (selection->end_ns - selection->start_ns) / FEWEST_TICKS;
    tables->rows.most = MOST_ROWS;
    source_open(&source, tables, selection, report->diff);

    bool ok = selection_visit(selection, add_sample, &source, err);

    source_close(&source);
    return ok;
}

static void add_base(struct tables *tables, const struct diff *diff)
{
    struct source source;

    source_open(&source, tables, diff->before, diff);
    array_each (bucket, &diff->before->buckets) {
        struct sample sample = {
            .thread = bucket->thread, .stack = bucket->stack, .state = bucket->state};

        add_row(&source, &sample, bucket->amount);
    }
    source_close(&source);
}

/* Appends `count`, and then `value` for each `index` below it. */
#define put_column(out, index, count, value)                                                       \
    ({                                                                                             \
        buffer_put_varint(out, count);                                                             \
        for (size_t index = 0; (index) < (count);                                                  \
             (index)++) /* NOLINT(bugprone-macro-parentheses) */                                   \
            buffer_put_varint(out, value);                                                         \
    })

static bool starts_thread(const struct page_row *rows, size_t index)
{
    return !index || rows[index].thread != rows[index - 1].thread;
}

static uint64_t spread_of(struct amount amount)
{
    return amount_is_uneven(amount)
               ? (uint64_t)MIN(amount_typical_weight(amount) -
                                   (double)amount.weight / (double)amount.samples,
                               0x1p63)
               : 0;
}

/* In the order in which model/data.js reads them. */
static void put_columns(const struct tables *tables, struct buffer *out)
{
    const struct stack_node *nodes = tables->stacks.nodes.items;
    const struct page_row *rows = tables->rows.list.items;
    size_t stack_count = tables->stacks.nodes.count + 1, row_count = tables->rows.list.count;
    size_t thread_count = json_array_size(tables->threads);

    put_column(out, i, stack_count, i ? i - nodes[i - 1].parent : 0);
    put_column(out, i, stack_count, i ? nodes[i - 1].key : 0);
    put_column(out, i, thread_count + 1, first_index_where(row, row_count, rows[row].thread >= i));
    put_column(out, i, row_count, rows[i].tick - (starts_thread(rows, i) ? 0 : rows[i - 1].tick));
    put_column(out, i, row_count, rows[i].stack);
    put_column(out, i, row_count, rows[i].state);
    put_column(out, i, row_count, rows[i].amount.samples);
    put_column(out, i, row_count, rows[i].amount.weight);
    put_column(out, i, row_count, spread_of(rows[i].amount));
}

static json_t *base64(struct bytes bytes)
{
    static const uint8_t digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct buffer text = {0};

    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t count = MIN(bytes.size - i, 3);
        uint32_t group = 0;

        for (size_t j = 0; j < count; j++)
            group |= (uint32_t)bytes.data[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            buffer_put_u8(&text, j <= count ? digits[group >> (18 - 6 * j) & 63] : '=');
    }

    json_t *string = json_string_nocheck(buffer_string(&text));

    buffer_free(&text);
    return string;
}

static void append(void *buffer, struct bytes bytes)
{
    buffer_put(buffer, bytes.data, bytes.size);
}

static json_t *packed_columns(const struct tables *tables)
{
    struct buffer columns = {0}, packed = {0};
    struct deflater *gzip = deflater_open(append, &packed);

    put_columns(tables, &columns);
    deflater_put(gzip, buffer_bytes(&columns));
    deflater_close(gzip);

    json_t *text = base64(buffer_bytes(&packed));

    buffer_free(&columns);
    buffer_free(&packed);
    return text;
}

static json_t *describe(const struct tables *tables, const struct selection *selection)
{
    const struct page_rows *rows = &tables->rows;
    uint64_t start_ns = since_first(selection, selection->start_ns),
             end_ns = since_first(selection, selection->end_ns);

    array_each (row, &rows->list)
        end_ns = MAX(end_ns, row->tick * rows->tick_ns);
    return allocated(
        json_pack("{so sb sb sf sf sf sO sO sO so}", "name", name_json(selection->event->name),
                  "countsTime", selection->event->counts_time, "waits", selection->event->off_cpu,
                  "start", (double)start_ns, "end", (double)end_ns, "tick", (double)rows->tick_ns,
                  "functions", tables->functions, "processes", tables->processes, "threads",
                  tables->threads, "packed", packed_columns(tables)));
}

json_t *page_tables(const struct report *report, struct error *err)
{
    struct tables tables = {json_array(), json_array(), json_array()};
    json_t *result = NULL;

    if (add_samples(&tables, report, err)) {
        if (report->diff)
            add_base(&tables, report->diff);
        page_rows_settle(&tables.rows);
        result = describe(&tables, report->selection);
    }
    json_decref(tables.functions);
    json_decref(tables.processes);
    json_decref(tables.threads);
    interner_free(&tables.function_keys);
    stack_tree_free(&tables.stacks);
    array_free(&tables.rows.list);
    return result;
}
