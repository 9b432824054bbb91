/*
 * The Firefox Profiler's processed format. The profiler upgrades older versions as it loads them.
 */
#include <elf.h>
#include <inttypes.h>

#include "format/support/units.h"
#include "report/source/lookup.h"
#include "report/writer/export/export.h"
#include "report/writer/export/numbering.h"
#include "report/writer/export/tracks.h"
#include "report/writer/json_stream.h"
#include "report/writer/names.h"
#include "report/writer/stack_tree.h"

enum {
    PROCESSED_VERSION = 60, /* the first whose threads share all tables */
    GECKO_VERSION = 33,
    RESOURCE_LIBRARY = 1,
};

enum category { CATEGORY_OTHER, CATEGORY_NATIVE, CATEGORY_KERNEL, CATEGORY_JIT };

struct firefox {
    const struct selection *selection;
    const struct profile *profile;
    FILE *out;
    struct stack_tree stacks;
    struct stack_mapper mapper;
    struct numbering frames, symbols, holders, images, files;
    struct interner strings;
};

/* Cells are numbers, or one of these. */
#define CELL_NULL INT64_MIN
#define CELL_FALSE (INT64_MIN + 1)

enum { MAX_COLUMNS = 9 };

struct entry {
    int64_t cells[MAX_COLUMNS];
};

static int64_t or_null(uint64_t value)
{
    return value ? (int64_t)value : CELL_NULL;
}

static int64_t string_cell(struct firefox *file, const char *text)
{
    return name_intern_printable(&file->strings, text) - 1;
}

static double milliseconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_MS;
}

static struct entry stack_row(struct firefox *file, uint32_t index)
{
    struct stack_node node = file->stacks.nodes.items[index];

    return (struct entry){{node.key, node.parent ? node.parent - 1 : CELL_NULL}};
}

static enum category category_of(const struct profile_image *image)
{
    switch (image->kind) {
    case IMAGE_NATIVE:
    case IMAGE_VDSO:
        return CATEGORY_NATIVE;
    case IMAGE_KERNEL:
        return CATEGORY_KERNEL;
    case IMAGE_JIT:
        return CATEGORY_JIT;
    default:
        return CATEGORY_OTHER;
    }
}

/* The profiler keeps addresses in 31 bits. */
static bool address_fits(uint64_t address)
{
    return address && address <= INT32_MAX;
}

static struct entry frame_row(struct firefox *file, uint32_t index)
{
    const struct profile_frame *frames = file->profile->frames.items;
    uint32_t row = file->frames.rows.items[index], holder = row, inline_depth = 0;

    for (; frames[holder].inlined_into; holder = frames[holder].inlined_into)
        inline_depth++;

    bool placed = address_fits(frames[row].address) &&
                  address_fits(frame_function(file->profile, holder)->address);

    return (struct entry){{
        placed ? (int64_t)frames[row].address : -1,
        MIN(inline_depth, UINT8_MAX),
        category_of(frame_image(file->profile, row)),
        0,
        numbering_of(&file->symbols, file->selection->symbols.items[frames[row].function]),
        placed ? numbering_of(&file->holders, frames[holder].function) : CELL_NULL,
        CELL_NULL,
        or_null(frames[row].line),
        CELL_NULL,
    }};
}

static struct entry symbol_row(struct firefox *file, uint32_t index)
{
    const struct profile_function *function =
        &file->profile->functions.items[file->symbols.rows.items[index]];

    return (struct entry){{
        string_cell(file, function->name),
        CELL_FALSE,
        CELL_FALSE,
        numbering_of(&file->images, function->image),
        function->file ? numbering_of(&file->files, function->file) : CELL_NULL,
        or_null(function->line),
        CELL_NULL,
    }};
}

static struct entry holder_row(struct firefox *file, uint32_t index)
{
    const struct profile_function *function =
        &file->profile->functions.items[file->holders.rows.items[index]];

    return (struct entry){{
        numbering_of(&file->images, function->image),
        (int64_t)function->address,
        string_cell(file, function->name),
        address_fits(function->size) ? (int64_t)function->size : CELL_NULL,
    }};
}

static struct entry image_row(struct firefox *file, uint32_t index)
{
    const char *name = file->profile->images.items[file->images.rows.items[index]].name;

    return (struct entry){{index, string_cell(file, name), CELL_NULL, RESOURCE_LIBRARY}};
}

static struct entry file_row(struct firefox *file, uint32_t index)
{
    const char *path = file->profile->files.items[file->files.rows.items[index]].path;

    return (struct entry){{CELL_NULL, string_cell(file, path)}};
}

/* Writes `count` rows as one array for each of `columns`, which end with NULL. */
static void put_table(struct firefox *file, const char *name, size_t count,
                      struct entry (*row_at)(struct firefox *file, uint32_t index),
                      const char *const *columns)
{
    struct entry *rows = memory_zeroed(count + 1, sizeof *rows);

    for (uint32_t i = 0; i < count; i++)
        rows[i] = row_at(file, i);
    fprintf(file->out, "\"%s\":{", name);
    for (size_t column = 0; columns[column]; column++) {
        fprintf(file->out, "\"%s\":[", columns[column]);
        for (size_t i = 0; i < count; i++) {
            int64_t cell = rows[i].cells[column];

            fputs(json_comma(i), file->out);
            if (cell == CELL_NULL || cell == CELL_FALSE)
                fputs(cell == CELL_NULL ? "null" : "false", file->out);
            else
                fprintf(file->out, "%" PRId64, cell);
        }
        fputs("],", file->out);
    }
    fprintf(file->out, "\"length\":%zu},", count);
    free(rows);
}

#define COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each table numbers the rows that it needs of those after it. */
static void put_shared(struct firefox *file)
{
    fputs(",\"shared\":{", file->out);
    put_table(file, "stackTable", file->stacks.nodes.count, stack_row, COLUMNS("frame", "prefix"));
    put_table(file, "frameTable", file->frames.rows.count, frame_row,
              COLUMNS("address", "inlineDepth", "category", "subcategory", "func", "nativeSymbol",
                      "innerWindowID", "line", "column"));
    put_table(file, "funcTable", file->symbols.rows.count, symbol_row,
              COLUMNS("name", "isJS", "relevantForJS", "resource", "source", "lineNumber",
                      "columnNumber"));
    put_table(file, "nativeSymbols", file->holders.rows.count, holder_row,
              COLUMNS("libIndex", "address", "name", "functionSize"));
    put_table(file, "resourceTable", file->images.rows.count, image_row,
              COLUMNS("lib", "name", "host", "type"));
    put_table(file, "sources", file->files.rows.count, file_row, COLUMNS("uuid", "filename"));
    fputs("\"stringArray\":[", file->out);
    for (uint32_t i = 0; i < file->strings.entries.count; i++) {
        fputs(json_comma(i), file->out);
        json_stream_value(file->out, name_json(interner_text(&file->strings, i + 1)));
    }
    fputs("]}", file->out);
}

/* Breakpad reads a build id's first 16 bytes as a little-endian GUID, and appends an age of 0. */
static json_t *breakpad_id(const struct build_id *id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char text[2 * sizeof order + 2] = "";

    for (size_t i = 0; id->size && i < sizeof order; i++)
        snprintf(text + 2 * i, sizeof text - 2 * i, "%02X0",
                 order[i] < id->size ? id->data[order[i]] : 0);
    return json_string(text);
}

static json_t *library(const struct profile_image *image)
{
    const char *arch = image->machine == EM_AARCH64 ? "arm64"
                       : image->machine == EM_386   ? "x86"
                                                    : "x86_64";

    struct buffer hex = {0};

    buffer_put_hex(&hex, build_id_bytes(&image->build_id));

    json_t *entry =
        json_pack("{ss so so so so so ss?}", "arch", arch, "name", name_json(image->name), "path",
                  name_json(image->path), "debugName", name_json(image->name), "debugPath",
                  name_json(image->path), "breakpadId", breakpad_id(&image->build_id), "codeId",
                  hex.size ? buffer_string(&hex) : NULL);

    buffer_free(&hex);
    return entry;
}

static void put_samples(struct firefox *file, const struct track *track)
{
    const struct selection *selection = file->selection;
    const struct sample *samples = track->samples.items;
    size_t count = track->samples.count;
    bool waits = selection->event->off_cpu;

    fprintf(file->out, ",\"samples\":{\"length\":%zu,\"weightType\":\"%s\",\"stack\":[", count,
            waits ? "tracing-ms" : "samples");
    for (size_t i = 0; i < count; i++)
        fprintf(file->out, "%s%" PRIu32, json_comma(i),
                stack_mapper_node(&file->mapper, samples[i].stack) - 1);
    fputs("],\"time\":[", file->out);
    for (size_t i = 0; i < count; i++)
        fprintf(file->out, "%s%.3f", json_comma(i), milliseconds(samples[i].time_ns));
    /* Without these, the profiler draws a thread as busy between any two samples. */
    if (selection->event->counts_time && !waits) {
        fputs("],\"threadCPUDelta\":[", file->out);
        for (size_t i = 0; i < count; i++)
            fprintf(file->out, "%s%" PRIu64, json_comma(i), samples[i].weight / NS_PER_US);
    }
    if (!selection->count_weight) {
        fputs("],\"weight\":null}", file->out);
        return;
    }
    fputs("],\"weight\":[", file->out);
    for (size_t i = 0; i < count; i++)
        fprintf(file->out, "%s%.15g", json_comma(i),
                waits ? milliseconds(samples[i].weight)
                      : track_count(selection, amount_of(1, samples[i].weight)));
    fputs("]}", file->out);
}

/* The profiler needs ids to be unique, so a later user of one is "ID.1", "ID.2"... */
static json_t *unique_id(struct id_map *uses, uint32_t id, uint32_t user)
{
    uint32_t rank = id_map_get(uses, id, user);

    if (!rank) {
        rank = id_map_get(uses, id, 0) + 1;
        id_map_set(uses, id, 0, rank);
        id_map_set(uses, id, user, rank);
    }
    return rank == 1 ? json_sprintf("%" PRIu32, id)
                     : json_sprintf("%" PRIu32 ".%" PRIu32, id, rank - 1);
}

static void put_threads(struct firefox *file, const track_array *tracks)
{
    struct id_map pids = {0}, tids = {0};

    fputs(",\"threads\":[", file->out);
    for (size_t i = 0; i < tracks->count; i++) {
        const struct track *track = &tracks->items[i];
        const struct profile_thread *thread = &file->profile->threads.items[track->thread];
        const struct profile_process *process = thread_process(file->profile, track->thread);
        double first_ms = milliseconds(track->samples.items[0].time_ns);

        fputs(json_comma(i), file->out);
        json_stream_open(
            file->out,
            json_pack("{so so so so sb ss si sn sf sn s[] s{s[] s[] s[] s[] s[] s[] si}}", "name",
                      name_json(thread_name(file->profile, track->thread)), "processName",
                      name_json(process->name), "pid",
                      unique_id(&pids, process->pid, thread->process), "tid",
                      unique_id(&tids, thread->tid, track->thread), "isMainThread",
                      thread->tid == process->pid, "processType", "default", "processStartupTime",
                      0, "processShutdownTime", "registerTime", first_ms, "unregisterTime",
                      "pausedRanges", "markers", "data", "name", "startTime", "endTime", "phase",
                      "category", "length", 0));
        put_samples(file, track);
        fputc('}', file->out);
    }
    fputc(']', file->out);
    id_map_free(&pids);
    id_map_free(&tids);
}

static json_t *categories(void)
{
    static const char *const rows[][2] = {
        [CATEGORY_OTHER] = {"Other", "grey"},
        [CATEGORY_NATIVE] = {"Native", "yellow"},
        [CATEGORY_KERNEL] = {"Kernel", "orange"},
        [CATEGORY_JIT] = {"JIT", "green"},
    };
    json_t *list = json_array();

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        json_push(list, json_pack("{ss ss s[s]}", "name", rows[i][0], "color", rows[i][1],
                                  "subcategories", "Other"));
    return list;
}

static json_t *meta(const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    bool periodic = selection->event->counts_time && !selection->event->off_cpu;
    uint64_t period_ns = selection->mixed_rate_weight;

    if (!period_ns && selection->total.samples)
        period_ns = selection->total.weight / selection->total.samples;

    json_t *meta = json_pack("{si si so ss sf sf sf sf s{ss ss ss}}", "version", GECKO_VERSION,
                             "preprocessedProfileVersion", PROCESSED_VERSION, "product",
                             profile_title_json(profile), "importedFrom", PACKAGE_STRING,
                             "interval", periodic && period_ns ? milliseconds(period_ns) : 1.0,
                             "startTime", milliseconds(profile->realtime_ns), "profilingStartTime",
                             milliseconds(selection->start_ns), "profilingEndTime",
                             milliseconds(selection->end_ns), "sampleUnits", "time", "ms",
                             "eventDelay", "ms", "threadCPUDelta", "\u00b5s");

    json_put(meta, "categories", categories());
    json_put(meta, "markerSchema", json_array());
    json_put(meta, "processType", json_integer(0));
    json_put(meta, "stackwalk", json_integer(1));
    /* These keep the profiler from asking Mozilla's servers for names and sources. */
    json_put(meta, "symbolicated", json_true());
    json_put(meta, "symbolicationNotSupported", json_true());
    json_put(meta, "sourceCodeIsNotOnSearchfox", json_true());
    json_put(meta, "usesOnlyOneStackType", json_true());
    return meta;
}

static void put_file(struct firefox *file, const track_array *tracks)
{
    json_stream_open(file->out, json_pack("{so}", "meta", meta(file->selection)));
    put_threads(file, tracks);
    put_shared(file);
    fputs(",\"libs\":[", file->out);
    for (size_t i = 0; i < file->images.rows.count; i++) {
        fputs(json_comma(i), file->out);
        json_stream_value(file->out,
                          library(&file->profile->images.items[file->images.rows.items[i]]));
    }
    fputs("]}\n", file->out);
}

static uint32_t frame_number(void *frames, uint32_t frame)
{
    return numbering_of(frames, frame);
}

static bool write_firefox(const struct report *report, FILE *out, struct error *err)
{
    struct firefox file = {report->selection, &report->selection->profile, out};
    track_array tracks = {0};
    bool ok = tracks_load(report->selection, &tracks, err);

    file.mapper = (struct stack_mapper){&file.stacks, file.profile, frame_number, &file.frames};
    if (ok)
        put_file(&file, &tracks);
    tracks_free(&tracks);
    stack_mapper_free(&file.mapper);
    stack_tree_free(&file.stacks);
    numbering_free(&file.frames);
    numbering_free(&file.symbols);
    numbering_free(&file.holders);
    numbering_free(&file.images);
    numbering_free(&file.files);
    interner_free(&file.strings);
    return ok;
}

const struct writer firefox_writer = {
    .view = {"firefox", .shows_callers = true},
    .write = write_firefox,
};
