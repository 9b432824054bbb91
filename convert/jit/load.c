#include "convert/jit/load.h"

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
            placement->from_ns = time_of_tsc(header, placement->from_ns);
        if (placement->from_ns > read_ns + NS_PER_S)
            return false;
    }
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE((*(const struct jit_code *const *)left)->start,
                   (*(const struct jit_code *const *)right)->start);
}

/* The entries that share addresses with one of another name. */
static uint64_t count_overlaps(const struct jit_source *source)
{
    ARRAY(const struct jit_code *) codes = {0};
    const struct jit_code *furthest = NULL;
    uint64_t count = 0;

    array_each (placement, &source->placements)
        array_push(&codes, &placement->code);
    array_sort(&codes, compare_starts);
    array_each (item, &codes) {
        const struct jit_code *code = *item;
        uint64_t end = furthest ? furthest->start + furthest->size : 0;

        count += code->start < end && !bytes_equal(code->name, furthest->name);
        if (code->start + code->size >= end)
            furthest = code;
    }
    array_free(&codes);
    return count;
}

static void note_overlaps(const struct jit_source *source, const char *path, string_array *notes)
{
    uint64_t count = count_overlaps(source);

    if (count)
        array_push(notes, string_printf("%s has %s overlap%s between entries. The last entry gives "
                                        "the name, which may be wrong for earlier samples; a "
                                        "jitdump tells them apart by time.",
                                        path, format_count(count).text, plural(count)));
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

static bool read_source(struct jit_source *source, const struct bundle *bundle,
                        const struct bundled_file *file, struct error *err)
{
    extent_list extents = {0};
    struct bytes content;
    bool ok = bundle_content(bundle, file, &content, err);

    if (!ok)
        return false;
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
    bool timeless = about->kind == BUNDLE_PERF_MAP;
    struct error err = {0};

    source->about = *about;
    if (!read_source(source, bundle, file, &err))
        array_push(notes, string_printf("%s gives no names: %s.", about->path, err.cause));
    if (about->kind == BUNDLE_JITDUMP && !convert_stamps(source, header, file)) {
        array_push(notes, string_printf("The times in %s are not on the recording's clock, so the "
                                        "last code at each address gives the name.",
                                        about->path));
        timeless = true;
    }
    array_each (placement, &source->placements) {
        if (timeless)
            placement->from_ns = 0;
    }
    if (about->kind == BUNDLE_PERF_MAP)
        note_overlaps(source, about->path, notes);
    note_bad_parts(source, about, notes);
}
