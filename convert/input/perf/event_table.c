#include "convert/input/perf/event_table.h"

#include <elf.h>
#include <inttypes.h>

#include "format/generic_event.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum { MAX_EVENTS = 4096, DEFAULT_MAX_STACK = 127 };

/* The registers that perf asks for to unwind. They show the machine if nothing else does. */
#define X86_64_REGISTERS UINT64_C(0xff0fff)
#define ARM64_REGISTERS UINT64_C(0x1ffffffff)

void perf_event_table_free(struct perf_event_table *table)
{
    id_map_free(&table->by_id);
    array_free(&table->gave_samples);
}

/* An attr may be shorter or longer than this build's. */
static bool parse_attr(struct bytes bytes, struct perf_event_attr *attr, struct error *err)
{
    *attr = (struct perf_event_attr){0};
    if (bytes.size < PERF_ATTR_SIZE_VER0)
        return fail(err, "the description of an event is damaged");
    memcpy(attr, bytes.data, MIN(bytes.size, sizeof *attr));
    return true;
}

static bool add_event(struct perf_event_table *table, struct bytes attr_bytes, struct bytes ids,
                      struct error *err)
{
    struct tape_header *header = table->header;
    struct perf_event_attr attr;

    if (!parse_attr(attr_bytes, &attr, err))
        return false;
    if (header->events.count == MAX_EVENTS)
        return fail(err, "it has more than %d events", MAX_EVENTS);

    struct tape_event event = {
        .type = attr.type,
        .config = attr.config,
        .sample_type = attr.sample_type,
        .read_format = attr.read_format,
        .branch_sample_type = attr.branch_sample_type,
        .sample_regs_user = attr.sample_regs_user,
        .sample_stack_user = attr.sample_stack_user,
        .sample_id_all = attr.sample_id_all,
        .exclude_user = attr.exclude_user,
        .exclude_kernel = attr.exclude_kernel,
        .frequency_hz = attr.freq ? attr.sample_freq : 0,
        .period = attr.freq ? 1 : attr.sample_period,
    };

    if (event.frequency_hz && tape_event_counts_time(&event))
        event.period = NS_PER_S / event.frequency_hz;
    if (attr.sample_type & PERF_SAMPLE_ADDR)
        array_push(&event.fields, (struct sample_field){string_copy("data_address"), VALUE_ADDRESS,
                                                        .source = FIELD_FROM_DATA_ADDRESS});
    for (size_t i = 0; i < ids.size / sizeof(uint64_t); i++) {
        uint64_t id = word_at(ids, i);

        if (id_map_get(&table->by_id, id, 0))
            continue;
        array_push(&event.ids, id);
        id_map_set(&table->by_id, id, 0, (uint32_t)header->events.count + 1);
    }
    array_push(&header->events, event);
    array_push(&table->gave_samples, false);
    table->inherits |= attr.inherit && (attr.sample_type & PERF_SAMPLE_READ);
    table->asks_for_build_ids |= attr.build_id;
    table->starts_at_exec |= attr.enable_on_exec;
    header->max_stack = MAX(header->max_stack, attr.sample_max_stack);
    return true;
}

bool perf_event_table_add(struct perf_event_table *table, struct bytes body, struct error *err)
{
    struct cursor peek = cursor_over(body), cursor = peek;

    cursor_skip(&peek, offsetof(struct perf_event_attr, size));

    struct bytes attr = cursor_bytes(&cursor, cursor_u32(&peek));

    return add_event(table, attr, cursor_bytes(&cursor, cursor_left(&cursor)), err);
}

bool perf_event_table_load(struct perf_event_table *table, const struct perf_layout *layout,
                           struct error *err)
{
    struct buffer entries = {0}, ids = {0};
    uint64_t budget_bytes = layout->file_bytes; /* lists of ids do not overlap */
    bool ok = perf_section_read(layout, layout->attrs, &entries) ||
              fail(err, "its list of events is damaged");
    struct cursor cursor = cursor_over(buffer_bytes(&entries));

    while (ok && cursor_left(&cursor)) {
        struct bytes attr = cursor_bytes(&cursor, layout->attr_bytes - sizeof(struct perf_section));
        struct perf_section section = cursor_perf_section(&cursor);

        if (cursor.failed || section.size > budget_bytes ||
            !perf_section_read(layout, section, &ids))
            ok = fail(err, "its list of events is damaged");
        else
            ok = add_event(table, attr, buffer_bytes(&ids), err);
        budget_bytes -= ids.size;
    }
    buffer_free(&entries);
    buffer_free(&ids);
    return ok;
}

struct tape_event *perf_event_table_find(const struct perf_event_table *table,
                                         const struct kernel_record *record)
{
    struct tape_event *events = table->header->events.items;

    if (table->header->events.count <= 1)
        return events;

    uint32_t number = id_map_get(&table->by_id, kernel_record_id(events, record), 0);

    return &events[number ? number - 1 : 0];
}

void perf_event_table_name(struct perf_event_table *table, size_t index, char *name)
{
    if (index >= table->header->events.count || !*name) {
        free(name);
        return;
    }
    free(table->header->events.items[index].name);
    table->header->events.items[index].name = name;
}

static bool is_generic_hardware(const struct tape_event *event)
{
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

/* For files that lack the names, as one that perf never finished does. */
static char *name_from_numbers(const struct tape_event *event)
{
    uint64_t config = is_generic_hardware(event) ? (uint32_t)event->config : event->config;
    const char *modes = event->exclude_kernel ? ":u" : event->exclude_user ? ":k" : "";
    struct generic_event generic;

    for (size_t i = 0; generic_event_at(i, &generic); i++)
        if (generic.type == event->type && generic.config == config)
            return string_printf("%s%s", generic.name, modes);
    if (event->type == PERF_TYPE_RAW)
        return string_printf("r%04" PRIx64 "%s", config, modes);
    if (event->type == PERF_TYPE_TRACEPOINT)
        return string_printf("tracepoint-%" PRIu64, config);
    return string_printf("pmu-%" PRIu32 "/config=0x%" PRIx64 "/", event->type, config);
}

/* perf calls cycles on a hybrid CPU cpu_core/cycles/P and cpu_atom/cycles/P; both are cycles:P. */
static char *name_without_core(const char *name)
{
    const char *open = strchr(name, '/'), *close = strrchr(name, '/');

    if (open == close)
        return string_copy(name);
    return string_printf("%.*s%s%s", (int)(close - open - 1), open + 1, close[1] ? ":" : "",
                         close + 1);
}

/* Events of one name would be summed, which is right only for the kinds of core. */
static void settle_name(struct tape_event *event, struct interner *names, struct id_map *uses)
{
    uint32_t core = is_generic_hardware(event) ? (uint32_t)(event->config >> CONFIG_PMU_SHIFT) : 0;
    char *name = !event->name ? name_from_numbers(event)
                 : core       ? name_without_core(event->name)
                              : string_copy(event->name);
    uint32_t id = interner_add(names, string_bytes(name)), use = id_map_get(uses, id, core) + 1;

    id_map_set(uses, id, core, use);
    free(event->name);
    event->name = use == 1 ? string_copy(name) : string_printf("%s#%" PRIu32, name, use);
    free(name);
}

static enum call_graph call_graph_of(const struct tape_event *event)
{
    if ((event->sample_type & PERF_SAMPLE_STACK_USER) && event->sample_regs_user)
        return CALL_GRAPH_DWARF;
    return event->sample_type & PERF_SAMPLE_CALLCHAIN ? CALL_GRAPH_FP : CALL_GRAPH_NONE;
}

static uint32_t machine_from_registers(uint64_t registers)
{
    if (registers == X86_64_REGISTERS)
        return EM_X86_64;
    return (registers & ARM64_REGISTERS) == ARM64_REGISTERS ? EM_AARCH64 : EM_NONE;
}

void perf_event_table_finish(struct perf_event_table *table)
{
    struct tape_header *header = table->header;
    struct interner names = {0};
    struct id_map uses = {0};

    for (size_t i = 0; i < header->events.count; i++) {
        struct tape_event *event = &header->events.items[i];
        bool is_dummy = event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;

        settle_name(event, &names, &uses);
        if (!table->gave_samples.items[i] && (is_dummy || table->has_hardware_trace))
            event->role = EVENT_SIDE_BAND;
        else
            header->call_graph = MAX(header->call_graph, call_graph_of(event));
        if (header->machine == EM_NONE)
            header->machine = machine_from_registers(event->sample_regs_user);
    }
    if (!header->max_stack)
        header->max_stack = DEFAULT_MAX_STACK;
    interner_free(&names);
    id_map_free(&uses);
}
