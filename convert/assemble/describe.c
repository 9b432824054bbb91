#include "convert/assemble/describe.h"

#include <stdatomic.h>

#include "convert/names/describer.h"
#include "convert/resolve/interpreted.h"
#include "format/support/parallel.h"
#include "format/support/sort.h"
#include "format/support/units.h"

#define MAX_CODE_BYTES MIB
/* Leaves a profile's readers room for any real name. */
enum { MAX_NAME_BYTES = 1 << 16 };
enum { PREFETCH_DISTANCE = 8 };
/* Each slice of an image opens its DWARF anew, and repeats the names that they share. */
enum { MIN_SLICE_LOCATIONS = 512, SLICES_PER_JOB = 2 };

struct wanted {
    uint64_t address;
    uint32_t location;
};

/* The locations that one image, kernel or JIT knows. */
struct source {
    ARRAY(struct wanted) wanted;
    const struct module *module; /* one of those that it stands behind */
    struct once sorted;
    size_t slice_count;
    atomic_size_t slices_done;
};

/* The work of one thread: a source's locations, or for an image a slice of them. */
struct description_group {
    struct source *source;
    size_t slice;
    ARRAY(struct wanted) wanted; /* shows the source's */
    struct describer *describer;
    struct id_map string_by_address; /* of those that last as long as `describer` */
    struct interner strings;
    ARRAY(struct source_frame) frames;
    code_run_array runs;
};

struct describing {
    const struct describe_request *request;
    struct descriptions *descriptions;
    atomic_size_t next_group, locations_done;
};

static struct bytes keep_bytes(struct description_group *group, struct bytes bytes)
{
    if (!bytes.size)
        return (struct bytes){0};

    uint32_t id = interner_add(&group->strings, bytes);

    return group->strings.entries.items[id - 1];
}

static const char *keep(struct description_group *group, const char *text)
{
    if (!text || !*text)
        return NULL;

    uint32_t id = id_map_get(&group->string_by_address, (uintptr_t)text, 0);

    if (!id) {
        id = interner_add(&group->strings,
                          (struct bytes){(const uint8_t *)text, strnlen(text, MAX_NAME_BYTES)});
        if (group->describer)
            id_map_set(&group->string_by_address, (uintptr_t)text, 0, id);
    }
    return interner_text(&group->strings, id);
}

static struct source_path keep_file(struct description_group *group, struct source_path file)
{
    file.path = keep(group, file.path);
    file.md5 = keep_bytes(group, file.md5);
    return file;
}

static void keep_frames(struct description_group *group, const struct code_name *name,
                        struct description *out)
{
    size_t count = name->unnamed ? 0 : name->frames.count;

    /* Of an absurd chain, the outermost frames are kept. */
    out->frame_count = (uint32_t)MIN(count, PROFILE_MAX_INLINE_DEPTH);
    for (size_t i = count - out->frame_count; i < count; i++) {
        struct source_frame frame = name->frames.items[i];

        frame.name = keep(group, frame.name) ?: "[unnamed]";
        frame.linkage_name = keep(group, frame.linkage_name);
        frame.parameters = keep(group, frame.parameters);
        frame.origin = keep(group, frame.origin);
        frame.file = keep_file(group, frame.file);
        frame.declared_in = keep_file(group, frame.declared_in);
        array_push(&group->frames, frame);
    }
}

static void keep_runs(struct description_group *group, const struct code_name *name,
                      struct description *out)
{
    size_t first = group->runs.count;
    struct source_path found = {0}, kept = {0};

    describer_code_runs(group->describer, name, &group->runs);
    out->run_count = (uint32_t)(group->runs.count - first);
    for (size_t i = first; i < group->runs.count; i++) {
        struct source_path *file = &group->runs.items[i].file;

        if (file->path != found.path) {
            found = *file;
            kept = keep_file(group, found);
        }
        *file = kept;
    }
}

/* Returns the name of the image. */
static const char *look_up(const struct describe_request *request, struct description_group *group,
                           const struct location *location, struct code_name *name)
{
    const struct module *module = &request->modules->rows.items[location->module];

    code_name_reset(name);
    switch (module->kind) {
    case MODULE_IMAGE:
        describer_name(group->describer, location->address, name);
        if (name->unnamed && !name->size &&
            !unwind_tables_range(request->tables, module->image, location->address, &name->start,
                                 &name->size))
            name->size = 0;
        if (name->unnamed && name->size)
            name->code = image_code(module->image, name->start, name->size);
        break;
    case MODULE_KERNEL:
        return kernel_describe(module->kernel, location->address, name);
    case MODULE_GENERATED:
        if (location->code)
            jit_describe(module->jit, location->code, location->address, name);
        else
            name->unnamed = UNNAMED_GENERATED;
        break;
    case MODULE_INTERPRETED:
        interpreted_describe(module->interpreted, location->address, &group->strings, name);
        break;
    case MODULE_PLACEHOLDER:
        name->unnamed = module->unnamed;
        break;
    }
    return module->name;
}

/* Within a group, equal strings are one string. */
static bool same_holder(const struct description *a, const struct description *b)
{
    if (a->start != b->start || a->size != b->size || a->unnamed != b->unnamed ||
        a->image_name != b->image_name || !a->frame_count != !b->frame_count)
        return false;
    if (!a->frame_count)
        return true;

    const struct source_frame *x = &a->frames[a->frame_count - 1];
    const struct source_frame *y = &b->frames[b->frame_count - 1];

    return x->name == y->name && x->linkage_name == y->linkage_name;
}

/* For when the group's frames have stopped moving. */
static void link_descriptions(const struct location *locations,
                              const struct description_group *group,
                              struct description *by_location)
{
    size_t frame = 0, run = 0;
    uint32_t last = 0;

    array_each (wanted, &group->wanted) {
        uint32_t row = wanted->location;
        struct description *description = &by_location[row];

        if (description->frame_count)
            description->frames = group->frames.items + frame;
        frame += description->frame_count;
        if (description->run_count)
            description->runs = group->runs.items + run;
        run += description->run_count;
        description->holder = row;
        if (last && locations[last].module == locations[row].module &&
            same_holder(&by_location[last], description))
            description->holder = by_location[last].holder;
        last = row;
    }
}

/* A slice begins with a function, so that the result does not depend on their number. */
static size_t slice_start(const struct source *source, size_t slice)
{
    size_t start = source->wanted.count * slice / source->slice_count;
    struct image_symbol symbol;

    if (!start || start == source->wanted.count ||
        !image_symbol_at(source->module->image, source->wanted.items[start].address, &symbol))
        return start;

    size_t least = source->wanted.count * (slice - 1) / source->slice_count;

    while (start > least && source->wanted.items[start - 1].address >= symbol.start)
        start--;
    return start;
}

static void take_slice(struct description_group *group)
{
    struct source *source = group->source;

    if (once_begin(&source->sorted)) {
        array_sort_by(&source->wanted, address);
        once_end(&source->sorted);
    }

    size_t start = slice_start(source, group->slice);

    group->wanted.items = source->wanted.items + start;
    group->wanted.count = slice_start(source, group->slice + 1) - start;
}

static void describe_group(const struct describe_request *request, struct description_group *group,
                           struct description *by_location)
{
    const struct location *locations = request->tree->locations.items;
    const struct module *module = group->source->module;
    struct code_name name = {0};
    const uint8_t *code_with_runs = NULL;

    take_slice(group);
    if (module->kind == MODULE_IMAGE)
        group->describer = describer_new(module->image);
    array_each (wanted, &group->wanted) {
        const struct wanted *later = MIN(wanted + PREFETCH_DISTANCE, array_last(&group->wanted));

        __builtin_prefetch(&locations[later->location]);
        __builtin_prefetch(&by_location[later->location], true);

        struct description *out = &by_location[wanted->location];
        const char *image_name = look_up(request, group, &locations[wanted->location], &name);

        *out = (struct description){image_name, name.unnamed,
                                    name.size ? name.start : wanted->address, name.size};
        keep_frames(group, &name, out);
        if (name.code.size == name.size && name.size <= MAX_CODE_BYTES)
            out->code = name.code;
        if (module->kind == MODULE_IMAGE && out->code.size && out->code.data != code_with_runs) {
            keep_runs(group, &name, out);
            code_with_runs = out->code.data;
        }
    }
    describer_free(group->describer);
    id_map_free(&group->string_by_address);
    if (++group->source->slices_done == group->source->slice_count && module->kind == MODULE_IMAGE)
        image_describe_end(module->image);
    array_free(&name.frames);
    link_descriptions(locations, group, by_location);
}

static void describe_groups(void *context)
{
    struct describing *describing = context;
    const struct describe_request *request = describing->request;
    struct descriptions *descriptions = describing->descriptions;

    for (size_t index; (index = describing->next_group++) < descriptions->groups.count;) {
        struct description_group *group = &descriptions->groups.items[index];

        console_progress(request->console, "names",
                         (double)describing->locations_done /
                             (double)request->tree->locations.count);
        describe_group(request, group, descriptions->by_location);
        describing->locations_done += group->wanted.count;
    }
}

typedef ARRAY(struct source) source_array;

static int compare_largest_first(const void *left, const void *right)
{
    const struct source *a = left, *b = right;

    return COMPARE(b->wanted.count, a->wanted.count)
               ?: COMPARE(a->wanted.items->location, b->wanted.items->location);
}

static source_array find_sources(const struct describe_request *request)
{
    const struct location_tree *tree = request->tree;
    struct id_map numbers = {0};
    source_array sources = {0};

    for (uint32_t row = 1; row < tree->locations.count; row++) {
        const struct location *location = &tree->locations.items[row];
        const struct module *module = &request->modules->rows.items[location->module];
        uint32_t number = id_map_get(&numbers, module_source(module), 0);

        if (!number) {
            array_add(&sources)->module = module;
            number = (uint32_t)sources.count;
            id_map_set(&numbers, module_source(module), 0, number);
        }
        array_push(&sources.items[number - 1].wanted, (struct wanted){location->address, row});
    }
    id_map_free(&numbers);
    array_sort(&sources, compare_largest_first);
    return sources;
}

static size_t slices_for(const struct source *source, size_t jobs)
{
    if (source->module->kind != MODULE_IMAGE || jobs == 1)
        return 1;
    return MAX(1, MIN(source->wanted.count / MIN_SLICE_LOCATIONS, jobs * SLICES_PER_JOB));
}

void descriptions_make(struct descriptions *descriptions, const struct describe_request *request)
{
    struct describing describing = {request, descriptions};
    source_array sources = find_sources(request);

    *descriptions = (struct descriptions){
        memory_zeroed(request->tree->locations.count, sizeof(struct description))};
    array_each (source, &sources) {
        source->slice_count = slices_for(source, request->jobs);
        for (size_t slice = 0; slice < source->slice_count; slice++)
            array_push(&descriptions->groups, (struct description_group){source, slice});
    }
    parallel_run(MIN(request->jobs, descriptions->groups.count), describe_groups, &describing);
    array_each (source, &sources)
        array_free(&source->wanted);
    array_free(&sources);
}

void descriptions_free(struct descriptions *descriptions)
{
    array_each (group, &descriptions->groups) {
        interner_free(&group->strings);
        array_free(&group->frames);
        array_free(&group->runs);
    }
    array_free(&descriptions->groups);
    free(descriptions->by_location);
}
