/* speedscope's file format: one sampled profile for each thread, in time order. */
#include <inttypes.h>

#include "report/source/lookup.h"
#include "report/writer/export/export.h"
#include "report/writer/export/numbering.h"
#include "report/writer/export/tracks.h"
#include "report/writer/json_stream.h"
#include "report/writer/names.h"

struct speedscope {
    const struct selection *selection;
    const struct profile *profile;
    FILE *out;
    struct numbering symbols;
    u32_array frames;
    ARRAY(struct amount) runs;
};

static json_t *track_name(const struct profile *profile, uint32_t thread)
{
    const struct profile_process *process = thread_process(profile, thread);
    struct buffer text = {0};

    buffer_printf(&text, "%s %" PRIu32 " (%s %" PRIu32, thread_name(profile, thread),
                  profile->threads.items[thread].tid, process->name, process->pid);
    if (profile_has_several_hosts(profile))
        buffer_printf(&text, " on %s", thread_recording(profile, thread)->header.host);
    buffer_put_u8(&text, ')');

    json_t *name = name_json(buffer_string(&text));

    buffer_free(&text);
    return name;
}

static void put_stack(struct speedscope *file, uint32_t stack)
{
    stack_frames(file->profile, stack, true, &file->frames);
    fputc('[', file->out);
    for (size_t i = 0; i < file->frames.count; i++) {
        uint32_t function = file->profile->frames.items[file->frames.items[i]].function;
        uint32_t symbol = file->selection->symbols.items[function];

        fprintf(file->out, "%s%" PRIu32, json_comma(i), numbering_of(&file->symbols, symbol));
    }
    fputc(']', file->out);
}

/* The format spells out every sample's stack, so a run of one stack is written once. */
static void put_track(struct speedscope *file, const struct track *track)
{
    const struct sample *samples = track->samples.items;
    const char *unit = file->selection->event->off_cpu ? "microseconds" : "none";

    json_stream_open(file->out,
                     json_pack("{ss so ss si sf}", "type", "sampled", "name",
                               track_name(file->profile, track->thread), "unit", unit, "startValue",
                               0, "endValue", track_count(file->selection, track->amount)));
    fputs(",\"samples\":[", file->out);
    file->runs.count = 0;
    for (size_t i = 0; i < track->samples.count; i++) {
        if (!i || samples[i].stack != samples[i - 1].stack) {
            fputs(json_comma(i), file->out);
            put_stack(file, samples[i].stack);
            (void)array_add(&file->runs);
        }
        amount_add(array_last(&file->runs), amount_of(1, samples[i].weight));
    }
    fputs("],\"weights\":[", file->out);
    for (size_t i = 0; i < file->runs.count; i++)
        fprintf(file->out, "%s%.15g", json_comma(i),
                track_count(file->selection, file->runs.items[i]));
    fputs("]}", file->out);
}

static json_t *symbol_frame(const struct profile *profile, uint32_t symbol)
{
    const struct profile_function *function = &profile->functions.items[symbol];
    /* speedscope shows no image, so that stands in where the source is unknown. */
    const char *file = function->file ? profile->files.items[function->file].path
                                      : profile->images.items[function->image].name;
    json_t *frame =
        json_pack("{so so}", "name", name_json(function->name), "file", name_json(file));

    if (function->file && function->line)
        json_put(frame, "line", json_integer(function->line));
    return frame;
}

static void put_file(struct speedscope *file, const track_array *tracks)
{
    json_stream_open(file->out,
                     json_pack("{ss ss so}", "$schema",
                               "https://www.speedscope.app/file-format-schema.json", "exporter",
                               PACKAGE_STRING, "name", profile_title_json(file->profile)));
    fputs(",\"profiles\":[", file->out);
    for (size_t i = 0; i < tracks->count; i++) {
        fputs(json_comma(i), file->out);
        put_track(file, &tracks->items[i]);
    }
    fputs("],\"shared\":{\"frames\":[", file->out);
    for (size_t i = 0; i < file->symbols.rows.count; i++) {
        fputs(json_comma(i), file->out);
        json_stream_value(file->out, symbol_frame(file->profile, file->symbols.rows.items[i]));
    }
    fputs("]}}\n", file->out);
}

static bool write_speedscope(const struct report *report, FILE *out, struct error *err)
{
    struct speedscope file = {report->selection, &report->selection->profile, out};
    track_array tracks = {0};
    bool ok = tracks_load(report->selection, &tracks, err);

    if (ok)
        put_file(&file, &tracks);
    tracks_free(&tracks);
    numbering_free(&file.symbols);
    array_free(&file.frames);
    array_free(&file.runs);
    return ok;
}

const struct writer speedscope_writer = {
    .view = {"speedscope", .shows_callers = true},
    .write = write_speedscope,
};
