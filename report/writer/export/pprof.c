/*
 * pprof's gzipped protocol buffer. Messages that are joined read as one with all their repeated
 * fields, so each sample, location and function goes out as a message of its own.
 */
#include <inttypes.h>

#include "report/source/lookup.h"
#include "report/writer/deflater.h"
#include "report/writer/export/export.h"
#include "report/writer/export/numbering.h"
#include "report/writer/export/pprof.pb-c.h"
#include "report/writer/names.h"

enum { MAX_LABELS = 7 };

struct pprof {
    const struct selection *selection;
    const struct profile *profile;
    struct deflater *gzip;
    struct buffer message;
    struct numbering frames, images;
    struct id_map function_ids; /* by function and source file */
    struct interner strings;
    u64_array locations;
};

static void put_message(struct pprof *file, const Pprof__Profile *message)
{
    uint8_t *data = buffer_room(&file->message, pprof__profile__get_packed_size(message));

    deflater_put(file->gzip, (struct bytes){data, pprof__profile__pack(message, data)});
}

/* Writes a Profile that holds `item` as the only element of its repeated `field`. */
#define put_element(file, field, item)                                                             \
    ({                                                                                             \
        Pprof__Profile wrapper_ = PPROF__PROFILE__INIT;                                            \
        wrapper_.n_##field = 1;                                                                    \
        wrapper_.field = (__typeof__(item)[]){item};                                               \
        put_message(file, &wrapper_);                                                              \
    })

static int64_t string_index(struct pprof *file, const char *text)
{
    return name_intern_printable(&file->strings, text) - 1;
}

static void add_label(struct pprof *file, Pprof__Sample *sample, const char *key, const char *text)
{
    if (!*text)
        return;

    Pprof__Label *label = sample->label[sample->n_label++];

    pprof__label__init(label);
    label->key = string_index(file, key);
    label->str = string_index(file, text);
}

/* As text, because pprof takes a numeric label for a quantity, and drops one that is 0. */
static void add_id_label(struct pprof *file, Pprof__Sample *sample, const char *key, uint32_t id)
{
    char text[16];

    /* Of several tasks together, or of one that is being torn down. */
    if (id == UINT32_MAX)
        return;
    snprintf(text, sizeof text, "%" PRIu32, id);
    add_label(file, sample, key, text);
}

static void put_sample(struct pprof *file, const struct bucket *bucket)
{
    const struct profile *profile = file->profile;
    const struct profile_thread *thread = &profile->threads.items[bucket->thread];
    const struct profile_process *process = thread_process(profile, bucket->thread);
    Pprof__Label labels[MAX_LABELS], *label_list[MAX_LABELS];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;

    file->locations.count = 0;
    for (uint32_t stack = bucket->stack; stack; stack = profile->stacks.items[stack].caller)
        array_push(&file->locations,
                   numbering_of(&file->frames, profile->stacks.items[stack].frame) + 1);
    sample.n_location_id = file->locations.count;
    sample.location_id = file->locations.items;
    sample.n_value = 2;
    sample.value = (int64_t[]){(int64_t)bucket->amount.samples, (int64_t)bucket->amount.weight};

    for (size_t i = 0; i < MAX_LABELS; i++)
        label_list[i] = &labels[i];
    sample.label = label_list;
    add_label(file, &sample, "host", thread_recording(profile, bucket->thread)->header.host);
    add_label(file, &sample, "cgroup", profile->cgroups.items[thread->cgroup].path);
    add_label(file, &sample, "process", process->name);
    add_id_label(file, &sample, "pid", process->pid);
    add_label(file, &sample, "thread", thread->name);
    add_id_label(file, &sample, "tid", thread->tid);
    if (file->selection->event->off_cpu)
        add_label(file, &sample, "state", sample_state_name(bucket->state));
    put_element(file, sample, &sample);
}

/* A line has no file of its own, so a function has one entry for each file that its code is in. */
static uint64_t function_id(struct pprof *file, const struct profile_frame *frame)
{
    const struct profile_function *function = &file->profile->functions.items[frame->function];
    uint32_t source = frame->file ? frame->file : function->file;
    uint32_t id = id_map_get(&file->function_ids, frame->function, source);

    if (id)
        return id;
    id = (uint32_t)file->function_ids.count + 1;
    id_map_set(&file->function_ids, frame->function, source, id);

    Pprof__Function entry = PPROF__FUNCTION__INIT;

    entry.id = id;
    entry.name = string_index(file, function->name);
    /* If the two were equal, pprof would demangle the name again, and cut off its templates. */
    entry.system_name = string_index(file, function->linkage_name);
    entry.filename = string_index(file, file->profile->files.items[source].path);
    entry.start_line = source == function->file ? function->line : 0;
    put_element(file, function, &entry);
    return id;
}

static void put_location(struct pprof *file, uint32_t number)
{
    const struct profile_frame *frames = file->profile->frames.items;
    uint32_t innermost = file->frames.rows.items[number];
    Pprof__Line lines[PROFILE_MAX_INLINE_DEPTH + 1], *line_list[COUNT_OF(lines)];
    Pprof__Location location = PPROF__LOCATION__INIT;

    location.id = number + 1;
    location.mapping_id =
        numbering_of(&file->images, frame_function(file->profile, innermost)->image) + 1;
    location.address = frames[innermost].address;
    location.line = line_list;
    for (uint32_t frame = innermost; frame; frame = frames[frame].inlined_into) {
        Pprof__Line *line = &lines[location.n_line];

        pprof__line__init(line);
        line->function_id = function_id(file, &frames[frame]);
        line->line = frames[frame].line;
        line_list[location.n_line++] = line;
    }
    put_element(file, location, &location);
}

static int64_t build_id_index(struct pprof *file, const struct build_id *id)
{
    struct buffer hex = {0};

    buffer_put_hex(&hex, build_id_bytes(id));

    int64_t index = string_index(file, buffer_string(&hex));

    buffer_free(&hex);
    return index;
}

static bool is_program(const struct profile_image *image)
{
    return image->kind == IMAGE_NATIVE && !strstr(image->name, ".so");
}

/* Addresses are the image's own, so each mapping starts at 0. pprof takes the first for the
 * program. */
static void put_mappings(struct pprof *file, bool programs)
{
    for (size_t i = 0; i < file->images.rows.count; i++) {
        const struct profile_image *image =
            &file->profile->images.items[file->images.rows.items[i]];
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;

        if (is_program(image) != programs)
            continue;
        mapping.id = i + 1;
        mapping.memory_limit = UINT64_MAX;
        mapping.filename = string_index(
            file, image->kind == IMAGE_NATIVE && *image->path ? image->path : image->name);
        mapping.build_id = build_id_index(file, &image->build_id);
        /* These keep pprof from naming the addresses by whatever file it finds at that path. */
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        put_element(file, mapping, &mapping);
    }
}

static void put_description(struct pprof *file, const struct health *health)
{
    const struct selection *selection = file->selection;
    const struct profile_event *event = selection->event;
    bool cpu_time = event->counts_time && !event->off_cpu;
    Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, weight = PPROF__VALUE_TYPE__INIT;
    Pprof__Profile message = PPROF__PROFILE__INIT;
    ARRAY(int64_t) comments = {0};

    count.type = string_index(file, "samples");
    count.unit = string_index(file, "count");
    weight.type = string_index(file, cpu_time ? "cpu" : event->name);
    weight.unit = string_index(file, event->counts_time ? "nanoseconds" : "count");
    message.n_sample_type = 2;
    message.sample_type = (Pprof__ValueType *[]){&count, &weight};
    message.period_type = &weight;
    if (selection->total.samples && !event->off_cpu)
        message.period = (int64_t)(selection->total.weight / selection->total.samples);
    if (file->profile->realtime_ns)
        message.time_nanos = (int64_t)(file->profile->realtime_ns + selection->start_ns);
    message.duration_nanos = (int64_t)(selection->end_ns - selection->start_ns);
    array_each (warning, &health->warnings)
        if (!warning->minor)
            array_push(&comments, string_index(file, warning->problem));
    message.n_comment = comments.count;
    message.comment = comments.items;
    put_message(file, &message);
    array_free(&comments);
}

static void put_bytes(void *out, struct bytes bytes)
{
    fwrite(bytes.data, 1, bytes.size, out);
}

static bool write_pprof(const struct report *report, FILE *out, UNUSED struct error *err)
{
    struct pprof file = {report->selection, &report->selection->profile,
                         deflater_open(put_bytes, out)};

    string_index(&file, "");
    put_description(&file, report->health);
    array_each (bucket, &report->selection->buckets)
        put_sample(&file, bucket);
    for (uint32_t i = 0; i < file.frames.rows.count; i++)
        put_location(&file, i);
    put_mappings(&file, true);
    put_mappings(&file, false);
    array_each (entry, &file.strings.entries)
        put_element(&file, string_table, (char *)entry->data);
    deflater_close(file.gzip);

    buffer_free(&file.message);
    numbering_free(&file.frames);
    numbering_free(&file.images);
    id_map_free(&file.function_ids);
    interner_free(&file.strings);
    array_free(&file.locations);
    return true;
}

const struct writer pprof_writer = {
    .view = {"pprof", BY_STACK | BY_THREAD, .shows_callers = true},
    .binary = true,
    .write = write_pprof,
};
