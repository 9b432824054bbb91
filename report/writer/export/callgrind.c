/*
 * Callgrind's format: costs by function and line, and by call. It has no stacks and no threads, so
 * each thread name is a function that calls that thread's roots.
 */
#include <inttypes.h>

#include "format/support/text.h"
#include "report/source/lookup.h"
#include "report/writer/export/export.h"
#include "report/writer/export/numbering.h"
#include "report/writer/names.h"

/* Ids in `names`. */
struct routine {
    uint32_t image, file, name;
    uint32_t line;
    size_t counted_in; /* the last bucket, from 1, that was charged to a call of it */
};

/* What one line of a routine costs by itself, or by calling `callee`. */
struct cost {
    uint32_t routine, callee; /* from 1 */
    uint32_t file, line;
    uint64_t calls;
    struct amount amount;
};

struct callgrind {
    const struct selection *selection;
    const struct profile *profile;
    FILE *out;
    struct interner names;
    uint32_t *file_names; /* indexed by file: ids in `names`, or 0 until they are needed */
    ARRAY(struct routine) routines;
    struct id_map routine_numbers;
    ARRAY(struct cost) costs;
    struct id_map cost_numbers;
    u32_array frames;
    /* The format spells a name out once, and numbers each kind of name by itself. */
    struct numbering spelt_images, spelt_files, spelt_routines;
};

enum routine_kind { ROUTINE_SYMBOL, ROUTINE_THREAD };

static uint32_t file_name(struct callgrind *file, uint32_t row)
{
    if (!file->file_names[row])
        file->file_names[row] =
            name_intern_printable(&file->names, row ? file->profile->files.items[row].path : "???");
    return file->file_names[row];
}

static uint32_t add_routine(struct callgrind *file, enum routine_kind kind, uint32_t key,
                            struct routine routine)
{
    array_push(&file->routines, routine);
    id_map_set(&file->routine_numbers, key, kind, (uint32_t)file->routines.count);
    return (uint32_t)file->routines.count;
}

static uint32_t thread_routine(struct callgrind *file, uint32_t thread)
{
    char *text = string_printf("[thread %s]", thread_name(file->profile, thread));
    uint32_t name = name_intern_printable(&file->names, text);
    uint32_t number = id_map_get(&file->routine_numbers, name, ROUTINE_THREAD);

    free(text);
    return number ? number
                  : add_routine(file, ROUTINE_THREAD, name,
                                (struct routine){file_name(file, 0), file_name(file, 0), name});
}

static uint32_t frame_routine(struct callgrind *file, uint32_t row)
{
    const struct profile_frame *frame = &file->profile->frames.items[row];
    uint32_t symbol = file->selection->symbols.items[frame->function];
    uint32_t number = id_map_get(&file->routine_numbers, symbol, ROUTINE_SYMBOL);
    const struct profile_function *function = frame_function(file->profile, row);

    if (number)
        return number;
    return add_routine(
        file, ROUTINE_SYMBOL, symbol,
        (struct routine){
            .image = name_intern_printable(&file->names, frame_image(file->profile, row)->name),
            .file = file_name(file, function->file ? function->file : frame->file),
            .name = name_intern_printable(&file->names, function->name),
            .line = function->line,
        });
}

/* `frame` is where in the routine, or 0. */
static struct cost *cost_at(struct callgrind *file, uint32_t routine, uint32_t frame,
                            uint32_t callee)
{
    uint64_t place = (uint64_t)routine << 32 | frame;
    uint32_t number = id_map_get(&file->cost_numbers, place, callee);

    if (!number) {
        const struct profile_frame *at = &file->profile->frames.items[frame];
        uint32_t source =
            at->file ? file_name(file, at->file) : file->routines.items[routine - 1].file;

        array_push(&file->costs, (struct cost){routine, callee, source, at->line});
        number = (uint32_t)file->costs.count;
        id_map_set(&file->cost_numbers, place, callee, number);
    }
    return &file->costs.items[number - 1];
}

/*
 * Readers take the costs of the calls to a routine for its total. So only the outermost call of a
 * recursion is charged, and it counts once, as in every other view.
 */
static void add_bucket(struct callgrind *file, const struct bucket *bucket, size_t serial)
{
    uint32_t caller = thread_routine(file, bucket->thread), caller_frame = 0;

    stack_frames(file->profile, bucket->stack, true, &file->frames);
    array_each (frame, &file->frames) {
        uint32_t callee = frame_routine(file, *frame);
        struct cost *call = cost_at(file, caller, caller_frame, callee);
        struct routine *routine = &file->routines.items[callee - 1];

        call->calls += bucket->amount.samples;
        if (routine->counted_in != serial)
            amount_add(&call->amount, bucket->amount);
        routine->counted_in = serial;
        caller = callee;
        caller_frame = *frame;
    }
    amount_add(&cost_at(file, caller, caller_frame, 0)->amount, bucket->amount);
}

static int by_place(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;

    if (a->routine != b->routine)
        return COMPARE(a->routine, b->routine);
    if (a->file != b->file)
        return COMPARE(a->file, b->file);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->callee, b->callee);
}

static void put_name(struct callgrind *file, const char *key, struct numbering *spelt,
                     uint32_t name)
{
    bool known = numbering_has(spelt, name);
    const char *text = interner_text(&file->names, name);

    fprintf(file->out, "%s=(%" PRIu32 ")", key, numbering_of(spelt, name) + 1);
    if (!known)
        fprintf(file->out, " %s", text[strspn(text, " ")] ? text : "???");
    fputc('\n', file->out);
}

static void put_routine(struct callgrind *file, const char *const keys[3],
                        const struct routine *routine)
{
    put_name(file, keys[0], &file->spelt_images, routine->image);
    put_name(file, keys[1], &file->spelt_files, routine->file);
    put_name(file, keys[2], &file->spelt_routines, routine->name);
}

static void put_amount(struct callgrind *file, struct amount amount)
{
    fprintf(file->out, " %" PRIu64 " %" PRIu64 "\n", amount.samples, amount.weight);
}

static void put_costs(struct callgrind *file)
{
    uint32_t routine = 0, source = 0;

    array_sort(&file->costs, by_place);
    array_each (cost, &file->costs) {
        if (cost->routine != routine) {
            routine = cost->routine;
            source = file->routines.items[routine - 1].file;
            fputc('\n', file->out);
            put_routine(file, (const char *[]){"ob", "fl", "fn"},
                        &file->routines.items[routine - 1]);
        }
        if (cost->file != source) {
            source = cost->file;
            put_name(file, "fi", &file->spelt_files, source);
        }
        if (cost->callee) {
            const struct routine *callee = &file->routines.items[cost->callee - 1];

            put_routine(file, (const char *[]){"cob", "cfi", "cfn"}, callee);
            fprintf(file->out, "calls=%" PRIu64 " %" PRIu32 "\n", cost->calls, callee->line);
        }
        fprintf(file->out, "%" PRIu32, cost->line);
        put_amount(file, cost->amount);
    }
}

static void put_header(struct callgrind *file)
{
    const struct profile_event *event = file->selection->event;
    char *title = profile_title(file->profile);
    uint32_t event_name = name_intern_printable(&file->names, event->name);

    fprintf(file->out,
            "# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: %s\n"
            "desc: Event: %s\npositions: line\nevents: Samples %s\nsummary:",
            title, interner_text(&file->names, event_name),
            event->counts_time ? "Nanoseconds" : "Events");
    put_amount(file, file->selection->total);
    free(title);
}

static bool write_callgrind(const struct report *report, FILE *out, UNUSED struct error *err)
{
    const struct selection *selection = report->selection;
    struct callgrind file = {selection, &selection->profile, out};

    file.file_names = memory_zeroed(file.profile->files.count, sizeof *file.file_names);
    for (size_t i = 0; i < selection->buckets.count; i++)
        add_bucket(&file, &selection->buckets.items[i], i + 1);
    put_header(&file);
    put_costs(&file);

    interner_free(&file.names);
    free(file.file_names);
    array_free(&file.routines);
    id_map_free(&file.routine_numbers);
    array_free(&file.costs);
    id_map_free(&file.cost_numbers);
    array_free(&file.frames);
    numbering_free(&file.spelt_images);
    numbering_free(&file.spelt_files);
    numbering_free(&file.spelt_routines);
    return true;
}

const struct writer callgrind_writer = {
    .view = {"callgrind", BY_STACK | BY_THREAD_NAME, .shows_callers = true},
    .write = write_callgrind,
};
