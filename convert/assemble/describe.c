#include "convert/assemble/describe.h"

#include <stdatomic.h>

#include "convert/resolve/interpreted.h"
#include "format/support/parallel.h"
#include "format/support/sort.h"
#include "format/support/units.h"

#define MAX_CODE_BYTES MIB
/* Leaves a profile's readers room for any real name. */
enum { MAX_NAME_BYTES = 1 << 16 };
enum { PREFETCH_DISTANCE = 8 };

struct wanted {
    uint64_t address;
    uint32_t location;
};

/* The locations that one image, kernel or JIT knows. */
struct description_group {
    ARRAY(struct wanted) wanted;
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
    if (!text)
        return NULL;
    return (const char *)keep_bytes(
               group, (struct bytes){(const uint8_t *)text, strnlen(text, MAX_NAME_BYTES)})
        .data;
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

static void keep_runs(struct description_group *group, struct image *image,
                      const struct code_name *name, struct description *out)
{
    size_t first = group->runs.count;
    struct source_path found = {0}, kept = {0};

    image_code_runs(image, name, &group->runs);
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
        image_describe(module->image, location->address, name);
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

static void describe_group(const struct describe_request *request, struct description_group *group,
                           struct description *by_location)
{
    const struct location *locations = request->tree->locations.items;
    const struct module *module =
        &request->modules->rows.items[locations[group->wanted.items->location].module];
    struct code_name name = {0};
    const uint8_t *code_with_runs = NULL;

    array_sort_by(&group->wanted, address);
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
            keep_runs(group, module->image, &name, out);
            code_with_runs = out->code.data;
        }
    }
    if (module->kind == MODULE_IMAGE)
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
        array_free(&group->wanted);
    }
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct description_group *a = left, *b = right;

    return COMPARE(b->wanted.count, a->wanted.count)
               ?: COMPARE(a->wanted.items->location, b->wanted.items->location);
}

void descriptions_make(struct descriptions *descriptions, const struct describe_request *request)
{
    const struct location_tree *tree = request->tree;
    struct describing describing = {request, descriptions};
    struct id_map group_by_source = {0};

    *descriptions =
        (struct descriptions){memory_zeroed(tree->locations.count, sizeof(struct description))};
    for (uint32_t row = 1; row < tree->locations.count; row++) {
        const struct location *location = &tree->locations.items[row];
        uintptr_t source = module_source(&request->modules->rows.items[location->module]);
        uint32_t number = id_map_get(&group_by_source, source, 0);

        if (!number) {
            array_add(&descriptions->groups);
            number = (uint32_t)descriptions->groups.count;
            id_map_set(&group_by_source, source, 0, number);
        }
        array_push(&descriptions->groups.items[number - 1].wanted,
                   (struct wanted){location->address, row});
    }
    id_map_free(&group_by_source);
    array_sort(&descriptions->groups, compare_largest_first);
    parallel_run(MIN(request->jobs, descriptions->groups.count), describe_groups, &describing);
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
