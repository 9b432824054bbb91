/* Folded stacks: "thread;root;...;leaf COUNT", one line for each distinct path of names. */
#include <inttypes.h>

#include "report/source/lookup.h"
#include "report/writer/export/export.h"
#include "report/writer/names.h"

/* A path stays a list of ids until it is printed, because C++ names make lines of megabytes. */
struct line {
    const uint32_t *names;
    size_t depth;
    struct amount amount;
};

struct folder {
    const struct profile *profile;
    struct interner names;
    uint32_t *function_names; /* ids in `names`, or 0 until they are needed */
    struct interner paths;
    ARRAY(struct line) lines; /* in the order of `paths` */
    u32_array frames, path;
    struct buffer text;
};

static uint32_t name_id(struct folder *folder, const char *name)
{
    folder->text.size = 0;
    name_put_folded(&folder->text, name);
    return interner_add(&folder->names, string_bytes(buffer_string(&folder->text)));
}

static uint32_t frame_name_id(struct folder *folder, uint32_t frame)
{
    uint32_t *id = &folder->function_names[folder->profile->frames.items[frame].function];

    if (!*id)
        *id = name_id(folder, frame_function(folder->profile, frame)->name);
    return *id;
}

static void add_bucket(struct folder *folder, const struct bucket *bucket)
{
    u32_array *path = &folder->path;

    path->count = 0;
    array_push(path, name_id(folder, thread_name(folder->profile, bucket->thread)));
    stack_frames(folder->profile, bucket->stack, true, &folder->frames);
    array_each (frame, &folder->frames)
        array_push(path, frame_name_id(folder, *frame));

    struct bytes key = {(const uint8_t *)path->items, path->count * sizeof *path->items};
    size_t index = interner_add(&folder->paths, key) - 1;

    array_extend(&folder->lines, index + 1);

    struct line *line = &folder->lines.items[index];

    line->names = (const void *)folder->paths.entries.items[index].data;
    line->depth = path->count;
    amount_add(&line->amount, bucket->amount);
}

static int by_names(const void *left, const void *right, void *names)
{
    const struct line *a = left, *b = right;

    for (size_t i = 0; i < a->depth && i < b->depth; i++)
        if (a->names[i] != b->names[i])
            return strcmp(interner_text(names, a->names[i]), interner_text(names, b->names[i]));
    return COMPARE(a->depth, b->depth);
}

static int heaviest_first(const void *left, const void *right, void *names)
{
    const struct line *a = left, *b = right;
    int order = COMPARE(b->amount.weight, a->amount.weight);

    return order ? order : by_names(a, b, names);
}

static void sort_lines(struct folder *folder, int (*compare)(const void *, const void *, void *))
{
    if (folder->lines.count)
        qsort_r(folder->lines.items, folder->lines.count, sizeof(struct line), compare,
                &folder->names);
}

static void print_line(const struct folder *folder, const struct line *line, uint64_t count,
                       FILE *out)
{
    for (size_t i = 0; i < line->depth; i++) {
        fputs(interner_text(&folder->names, line->names[i]), out);
        fputc(i + 1 < line->depth ? ';' : ' ', out);
    }
    fprintf(out, "%" PRIu64 "\n", count);
}

static bool write_folded(const struct report *report, FILE *out, UNUSED struct error *err)
{
    const struct selection *selection = report->selection;
    const struct view_options *options = report->options;
    struct folder folder = {
        .profile = &selection->profile,
        .function_names = memory_zeroed(selection->profile.functions.count, sizeof(uint32_t)),
    };

    for (size_t i = 0; i < selection->buckets.count; i++)
        add_bucket(&folder, &selection->buckets.items[i]);
    if (options->top && options->top < folder.lines.count) {
        sort_lines(&folder, heaviest_first);
        folder.lines.count = options->top;
    }
    sort_lines(&folder, by_names);
    array_each (line, &folder.lines)
        if (selection_percent(selection, line->amount) >= options->threshold_percent)
            print_line(&folder, line, selection_count(selection, line->amount), out);

    interner_free(&folder.names);
    interner_free(&folder.paths);
    free(folder.function_names);
    array_free(&folder.lines);
    array_free(&folder.frames);
    array_free(&folder.path);
    buffer_free(&folder.text);
    return true;
}

const struct writer folded_writer = {
    .view = {"folded", BY_STACK | BY_THREAD_NAME, .shows_callers = true},
    .write = write_folded,
};
