/* One row for each sample, as CSV or JSON Lines. Rows are written as they are read, in no order. */
#include <inttypes.h>

#include "format/support/units.h"
#include "report/source/lookup.h"
#include "report/writer/export/export.h"
#include "report/writer/json_stream.h"
#include "report/writer/names.h"

static const char csv_header[] =
    "time,elapsed_ns,cpu,weight,state,event,host,cgroup,pid,process,tid,"
    "thread,image,symbol,stack\n";

enum { MAX_CACHED_BYTES = 64 << 20 };

/* Quoting is most of the work, so the columns that a thread or a stack decides are kept as text. */
enum cached_kind { CACHED_THREAD, CACHED_STACK };

struct rows {
    const struct selection *selection;
    const struct profile *profile;
    FILE *out;
    bool json;
    struct buffer cache;
    struct id_map cache_offsets; /* plus 1 */
    u32_array frames;
    struct buffer folded;
    time_t second; /* the one that `date` spells */
    char date[32];
};

static void put_key(struct rows *rows, const char *key)
{
    if (rows->json)
        buffer_printf(&rows->cache, ",\"%s\":", key);
    else
        buffer_put_u8(&rows->cache, ',');
}

static void put_text(struct rows *rows, const char *key, const char *text)
{
    put_key(rows, key);
    if (rows->json)
        json_buffer_value(&rows->cache, json_text(text));
    else
        csv_put_text(&rows->cache, text);
}

static void put_id(struct rows *rows, const char *key, uint32_t id)
{
    put_key(rows, key);
    buffer_printf(&rows->cache, "%" PRIu32, id);
}

static void put_thread(struct rows *rows, uint32_t row)
{
    const struct profile_thread *thread = &rows->profile->threads.items[row];
    const struct profile_process *process = thread_process(rows->profile, row);

    put_text(rows, "event", rows->selection->event->name);
    put_text(rows, "host", thread_recording(rows->profile, row)->header.host);
    put_text(rows, "cgroup", rows->profile->cgroups.items[thread->cgroup].path);
    put_id(rows, "pid", process->pid);
    put_text(rows, "process", process->name);
    put_id(rows, "tid", thread->tid);
    put_text(rows, "thread", thread->name);
}

static void put_stack_as_list(struct rows *rows)
{
    json_t *names = json_array();

    array_each (frame, &rows->frames)
        json_push(names, json_text(frame_function(rows->profile, *frame)->name));
    put_key(rows, "stack");
    json_buffer_value(&rows->cache, names);
}

static void put_stack_folded(struct rows *rows)
{
    rows->folded.size = 0;
    array_each (frame, &rows->frames) {
        if (frame != rows->frames.items)
            buffer_put_u8(&rows->folded, ';');
        name_put_folded(&rows->folded, frame_function(rows->profile, *frame)->name);
    }
    put_text(rows, "stack", buffer_string(&rows->folded));
}

static void put_stack(struct rows *rows, uint32_t stack)
{
    uint32_t holder = frame_holder(rows->profile, rows->profile->stacks.items[stack].frame);

    put_text(rows, "image", frame_image(rows->profile, holder)->name);
    put_text(rows, "symbol", frame_function(rows->profile, holder)->name);
    stack_frames(rows->profile, stack, true, &rows->frames);
    if (rows->json)
        put_stack_as_list(rows);
    else
        put_stack_folded(rows);
}

/* Valid until the next call. */
static const char *cached_columns(struct rows *rows, enum cached_kind kind, uint32_t row)
{
    uint32_t offset = id_map_get(&rows->cache_offsets, row, kind);

    if (!offset) {
        if (rows->cache.size > MAX_CACHED_BYTES) {
            rows->cache.size = 0;
            id_map_free(&rows->cache_offsets);
        }
        offset = (uint32_t)rows->cache.size + 1;
        id_map_set(&rows->cache_offsets, row, kind, offset);
        (kind == CACHED_THREAD ? put_thread : put_stack)(rows, row);
        buffer_put_u8(&rows->cache, 0);
    }
    return (const char *)rows->cache.data + offset - 1;
}

/* To the microsecond, which is as fine as SQL's timestamps are. */
static void print_time(struct rows *rows, uint64_t since_epoch_ns)
{
    time_t second = (time_t)(since_epoch_ns / NS_PER_S);
    const char *quote = rows->json ? "\"" : "";
    struct tm utc;

    if (second != rows->second || !*rows->date)
        strftime(rows->date, sizeof rows->date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&second, &utc));
    rows->second = second;
    fprintf(rows->out, "%s%s.%06" PRIu64 "Z%s", quote, rows->date,
            since_epoch_ns % NS_PER_S / NS_PER_US, quote);
}

static void print_row(void *context, const struct sample *sample)
{
    struct rows *rows = context;
    const char *unknown = rows->json ? "null" : "", *state = sample_state_name(sample->state);
    char cpu[16];

    snprintf(cpu, sizeof cpu, "%" PRIu32, sample->cpu);
    fputs(rows->json ? "{\"time\":" : "", rows->out);
    if (rows->profile->realtime_ns)
        print_time(rows, rows->profile->realtime_ns + sample->time_ns);
    else
        fputs(unknown, rows->out);
    fprintf(rows->out,
            rows->json ? ",\"elapsed_ns\":%" PRIu64 ",\"cpu\":%s,\"weight\":%" PRIu64
                         ",\"state\":\"%s\""
                       : ",%" PRIu64 ",%s,%" PRIu64 ",%s",
            sample->time_ns - MIN(sample->time_ns, rows->selection->first_ns),
            sample->cpu == CPU_UNKNOWN ? unknown : cpu, sample->weight, state);
    fputs(cached_columns(rows, CACHED_THREAD, sample->thread), rows->out);
    fputs(cached_columns(rows, CACHED_STACK, sample->stack), rows->out);
    fputs(rows->json ? "}\n" : "\n", rows->out);
}

static bool write_samples(const struct report *report, FILE *out, struct error *err)
{
    struct rows rows = {report->selection, &report->selection->profile, out,
                        report->options->format == FORMAT_JSON};

    if (!rows.json && !report->options->no_header)
        fputs(csv_header, out);

    bool ok = selection_visit(report->selection, print_row, &rows, err);

    buffer_free(&rows.cache);
    id_map_free(&rows.cache_offsets);
    array_free(&rows.frames);
    buffer_free(&rows.folded);
    return ok;
}

const struct writer samples_writer = {
    .view = {"samples", .shows_callers = true},
    .write = write_samples,
};
