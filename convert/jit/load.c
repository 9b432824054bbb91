#include "convert/jit/load.h"

#include "format/support/text.h"
#include "format/support/units.h"

static void find_extents(const struct bundled_file *file, struct bytes content,
                         extent_list *extents)
{
    uint64_t end = 0;

    array_each (run, &file->runs) {
        if (run->offset < end || run->offset > content.size ||
            run->size > content.size - run->offset)
            continue;
        /* The recorder may leave out whole lines at the start. Damage cuts anywhere. */
        if (!extents->count && run->offset && !file->whole)
            array_add(extents);
        if (!extents->count || run->offset > end)
            array_push(extents, (struct bytes){content.data + run->offset, 0});
        array_last(extents)->size += run->size;
        end = run->offset + run->size;
    }
}

static uint64_t time_of_tsc(const struct tape_header *header, uint64_t tsc)
{
    double ns = (double)header->segment_start_ns +
                (double)(int64_t)(tsc - header->tsc) * 1e9 / (double)header->tsc_hz;

    return ns <= 0 ? 0 : ns < 0x1p63 ? (uint64_t)ns : UINT64_MAX;
}

/* False if the stamps are on a clock that the tape does not know: one lies after its reading. */
static bool convert_stamps(struct jit_source *source, const struct tape_header *header,
                           const struct bundled_file *file)
{
    uint64_t read_ns = 0;

    if (source->stamps_are_tsc && !header->tsc_hz)
        return false;
    array_each (run, &file->runs)
        read_ns = MAX(read_ns, run->time_ns);
    array_each (placement, &source->placements) {
        if (source->stamps_are_tsc)
            placement->after_ns = placement->by_ns = time_of_tsc(header, placement->by_ns);
        if (placement->by_ns > read_ns + NS_PER_S)
            return false;
    }
    return true;
}

static bool is_left_out_in_part(const struct bundle *bundle, const struct bundled_file *file)
{
    size_t count;
    const struct bundle_omission *omissions = bundle_omissions(bundle, &count);

    for (size_t i = 0; i < count; i++)
        if (same_string(omissions[i].path, file->about.path))
            return true;
    return false;
}

/* For each run, when the recorder last saw the file before the next part that is missing. */
static uint64_t *find_unwatched_times(const struct bundled_file *file, bool lacks_end)
{
    const struct bundled_run *runs = file->runs.items;
    uint64_t *times_ns = memory_zeroed(file->runs.count, sizeof *times_ns), time_ns = UINT64_MAX;

    for (size_t i = file->runs.count; i--;) {
        if (i + 1 < file->runs.count ? runs[i].offset + runs[i].size < runs[i + 1].offset
                                     : lacks_end)
            time_ns = runs[i].time_ns;
        times_ns[i] = time_ns;
    }
    return times_ns;
}

/* A placement appeared with the run that holds the end of its name. */
static void date_by_runs(struct jit_source *source, const struct bundled_file *file,
                         struct bytes content, bool has_stamps, bool lacks_end)
{
    const struct bundled_run *runs = file->runs.items;
    uint64_t *unwatched_ns = find_unwatched_times(file, lacks_end);

    array_each (placement, &source->placements) {
        struct bytes name = placement->code.name;
        uint64_t end = name.size ? (uint64_t)(name.data + name.size - content.data) : 1;
        size_t run = MAX(first_index_where(i, file->runs.count, runs[i].offset >= end), 1) - 1;

        placement->unwatched_ns = unwatched_ns[run];
        if (!has_stamps) {
            placement->after_ns = runs[run].after_ns;
            placement->by_ns = runs[run].time_ns;
        }
    }
    free(unwatched_ns);
}

static void note_bad_parts(const struct jit_source *source, const struct bundle_file *about,
                           string_array *notes)
{
    uint64_t count = source->bad_count;

    if (count)
        array_push(notes,
                   string_printf("%s has %s bad %s%s, malformed or cut short. The rest was read.",
                                 about->path, format_count(count).text,
                                 about->kind == BUNDLE_JITDUMP ? "record" : "line", plural(count)));
}

static bool read_source(struct jit_source *source, const struct bundled_file *file,
                        struct bytes content, struct error *err)
{
    extent_list extents = {0};
    bool ok = true;

    find_extents(file, content, &extents);
    if (file->about.kind == BUNDLE_JITDUMP)
        ok = jitdump_read(source, &extents, err);
    else
        perf_map_read(source, &extents);
    array_free(&extents);
    return ok;
}

void jit_source_load(struct jit_source *source, const struct tape_header *header,
                     const struct bundle *bundle, const struct bundled_file *file,
                     string_array *notes)
{
    const struct bundle_file *about = &file->about;
    bool has_stamps = about->kind == BUNDLE_JITDUMP;
    bool lacks_end = is_left_out_in_part(bundle, file);
    struct bytes content = {0};
    struct error err = {0};

    *source = (struct jit_source){*about, .is_whole = file->whole};
    if (!bundle_content(bundle, file, &content, &err) || !read_source(source, file, content, &err))
        array_push(notes, string_printf("%s gives no names: %s.", about->path, err.cause));
    if (has_stamps && !convert_stamps(source, header, file)) {
        array_push(notes, string_printf("The times in %s are not on the recording's clock, so its "
                                        "code is dated by when it appeared in the file.",
                                        about->path));
        has_stamps = false;
    }
    date_by_runs(source, file, content, has_stamps, lacks_end);
    note_bad_parts(source, about, notes);
}
