#include "convert/assemble/code_tables.h"

#include <inttypes.h>

#include "format/support/text.h"

struct filling {
    struct profile *profile;
    const struct modules *modules;
    struct buffer key;
    struct interner images, files, functions;
    /* Descriptions share their strings, so an address stands for a string here. */
    struct id_map image_by_name_and_module, file_by_path;
    uint32_t *function_by_holder;
};

static uint32_t number_of_key(struct filling *filling, struct interner *interner)
{
    uint32_t number = interner_add(interner, buffer_bytes(&filling->key));

    filling->key.size = 0;
    return number;
}

static void key_text(struct filling *filling, const char *text)
{
    buffer_put(&filling->key, or_empty(text), strlen(or_empty(text)) + 1);
}

static struct profile_image image_of(const struct module *module, const char *name)
{
    struct profile_image image = {(char *)name, "", .machine = module->machine};

    switch (module->kind) {
    case MODULE_IMAGE:
        image.kind = same_string(module->path, "[vdso]") ? IMAGE_VDSO : IMAGE_NATIVE;
        image.path = (char *)module->path;
        image.build_id = image_build_id(module->image);
        image.machine = image_machine(module->image) ?: module->machine;
        break;
    case MODULE_KERNEL:
        image.kind = IMAGE_KERNEL;
        if (same_string(name, module->name))
            image.build_id = module->kernel_build_id;
        break;
    case MODULE_GENERATED:
    case MODULE_INTERPRETED:
        image.kind = IMAGE_JIT;
        break;
    case MODULE_PLACEHOLDER:
        image.kind = module->unnamed    ? IMAGE_UNKNOWN
                     : module->function ? IMAGE_MARKER
                                        : IMAGE_KERNEL;
        break;
    }
    return image;
}

static uint32_t image_row(struct filling *filling, uint32_t module_row, const char *name)
{
    const struct module *module = &filling->modules->rows.items[module_row];
    uint32_t row = id_map_get(&filling->image_by_name_and_module, (uintptr_t)name, module_row);

    if (row)
        return row;

    struct profile_image image = image_of(module, name);

    buffer_put_u64(&filling->key, (uintptr_t)module->image);
    buffer_put_u32(&filling->key, image.kind);
    key_text(filling, name);
    buffer_put(&filling->key, image.build_id.data, image.build_id.size);
    row = number_of_key(filling, &filling->images);
    if (row == filling->profile->images.count) {
        image.name = string_copy(image.name);
        image.path = string_copy(image.path);
        if (module->kind == MODULE_GENERATED) {
            struct runtime_advice advice = runtimes_advice(module->runtimes);

            image.line_advice = string_copy(advice.lines);
            image.stack_advice = string_copy(or_empty(advice.stacks));
        }
        array_push(&filling->profile->images, image);
    }
    id_map_set(&filling->image_by_name_and_module, (uintptr_t)name, module_row, row);
    return row;
}

static char *advice_for(const struct module *module)
{
    if (module->kind == MODULE_IMAGE)
        return image_advice(module->image);
    if (module->kind == MODULE_KERNEL)
        return kernel_advice(module->kernel);
    if (module->kind != MODULE_GENERATED)
        return NULL;
    return string_copy(runtimes_advice(module->runtimes).names);
}

static uint32_t file_row(struct filling *filling, const struct source_path *file)
{
    uint32_t row = file->path ? id_map_get(&filling->file_by_path, (uintptr_t)file->path, 0) : 0;

    if (row || !file->path)
        return row;
    key_text(filling, file->path);
    buffer_put(&filling->key, file->md5.data, file->md5.size);
    row = number_of_key(filling, &filling->files);
    if (row == filling->profile->files.count) {
        struct profile_file *added = array_add(&filling->profile->files);

        *added = (struct profile_file){
            string_copy(file->path), {0}, file->size, file->modified_s, file->built_s};
        buffer_put(&added->md5, file->md5.data, file->md5.size);
    }
    id_map_set(&filling->file_by_path, (uintptr_t)file->path, 0, row);
    return row;
}

/* `function` lends its strings. With `by_address`, one name at two addresses is two functions. */
static uint32_t function_row(struct filling *filling, struct profile_function function,
                             bool by_address)
{
    struct profile *profile = filling->profile;

    buffer_put_u32(&filling->key, function.image);
    buffer_put_u64(&filling->key, by_address ? function.address : function.file);
    buffer_put_u8(&filling->key, by_address);
    key_text(filling, function.name);
    key_text(filling, function.linkage_name);
    key_text(filling, function.origin);

    uint32_t row = number_of_key(filling, &filling->functions);

    if (row == profile->functions.count) {
        bool mangled = function.linkage_name && !same_string(function.linkage_name, function.name);

        function.name = string_copy(function.name);
        function.linkage_name = string_copy(mangled ? function.linkage_name : "");
        function.parameters = string_copy(or_empty(function.parameters));
        function.origin = string_copy(or_empty(function.origin));
        array_push(&profile->functions, function);
    }
    return row;
}

static uint32_t named_function_row(struct filling *filling, uint32_t image,
                                   const struct description *description, size_t index)
{
    const struct source_frame *frame = &description->frames[index];
    bool holds_code = index + 1 == description->frame_count;
    struct profile_function function = {(char *)frame->name,
                                        (char *)frame->linkage_name,
                                        image,
                                        NAMED,
                                        file_row(filling, &frame->declared_in),
                                        frame->declared_line,
                                        .parameters = (char *)frame->parameters,
                                        .origin = (char *)frame->origin};

    if (holds_code) {
        function.address = description->start;
        function.size = description->size;
    }
    return function_row(filling, function, holds_code);
}

static uint32_t nameless_function_row(struct filling *filling, uint32_t image,
                                      const struct module *module,
                                      const struct description *description)
{
    struct profile_function function = {(char *)module->function, .image = image,
                                        .unnamed = description->unnamed};
    char **advice = &filling->profile->images.items[image].advice;

    if (!*advice && function.unnamed && function.unnamed != UNNAMED_REPLACED)
        *advice = advice_for(module);
    /* Addresses that say nothing by themselves get one row, and not a thousand. */
    if (function.unnamed == UNNAMED_GENERATED)
        function.name = "[unnamed generated code]";
    if (function.unnamed == UNNAMED_REPLACED)
        function.name = "[ambiguous generated code]";
    if (function.unnamed == UNNAMED_KERNEL_HIDDEN)
        function.name = "[kernel symbols hidden]";
    if (module == &filling->modules->rows.items[PLACEHOLDER_KERNEL_FUNCTION])
        function.name = filling->profile->texts.items[description->start - 1];
    if (function.name)
        return function_row(filling, function, false);

    function.name = string_printf("%s+0x%" PRIx64, description->image_name, description->start);
    function.address = description->start;
    function.size = description->size;

    uint32_t row = function_row(filling, function, true);

    free(function.name);
    return row;
}

static void add_code_lines(struct filling *filling, const struct description *description,
                           u32_array *numbers)
{
    for (size_t i = 0; i < description->run_count; i++) {
        array_push(numbers, description->runs[i].bytes);
        array_push(numbers, file_row(filling, &description->runs[i].file));
        array_push(numbers, description->runs[i].line);
    }
}

/* The function that holds the location's code. */
static uint32_t holder_row(struct filling *filling, uint32_t image, const struct location *location,
                           const struct description *description)
{
    const struct module *module = &filling->modules->rows.items[location->module];
    uint32_t *row = &filling->function_by_holder[description->holder];
    bool is_new = !*row;

    if (is_new)
        *row = description->frame_count
                   ? named_function_row(filling, image, description, description->frame_count - 1)
                   : nameless_function_row(filling, image, module, description);

    struct profile_function *function = &filling->profile->functions.items[*row];

    if (is_new)
        function->role = module_role_of(module, location->code, function);
    if (!function->code.size && description->code.size == function->size)
        function->code = (struct buffer){(uint8_t *)description->code.data, description->code.size};
    if (!function->code_lines.count && description->code.size == function->size)
        add_code_lines(filling, description, &function->code_lines);
    return *row;
}

/* Adds the location's frames, and returns the innermost. */
static uint32_t add_frames(struct filling *filling, const struct location *location,
                           const struct description *description)
{
    struct profile *profile = filling->profile;
    uint32_t image = image_row(filling, location->module, description->image_name);
    struct profile_frame frame = {.function = holder_row(filling, image, location, description),
                                  .address = location->address};

    if (!description->frame_count)
        array_push(&profile->frames, frame);
    for (size_t i = description->frame_count; i > 0; i--) {
        if (i < description->frame_count)
            frame.function = named_function_row(filling, image, description, i - 1);
        frame.file = file_row(filling, &description->frames[i - 1].file);
        frame.line = description->frames[i - 1].line;
        array_push(&profile->frames, frame);
        frame.inlined_into = (uint32_t)profile->frames.count - 1;
    }
    return (uint32_t)profile->frames.count - 1;
}

void code_tables_fill(struct assembly *assembly, struct describe_request request)
{
    struct location_tree *tree = &assembly->tree;
    struct profile *profile = &assembly->profile;
    struct filling filling = {profile, request.modules};
    uint32_t *frame_by_location = memory_zeroed(tree->locations.count, sizeof(uint32_t));
    struct descriptions descriptions;

    id_map_free(&tree->node_by_key);
    filling.function_by_holder = memory_zeroed(tree->locations.count, sizeof(uint32_t));
    request.tree = tree;
    descriptions_make(&descriptions, &request);

    for (size_t row = 1; row < tree->locations.count; row++)
        frame_by_location[row] =
            add_frames(&filling, &tree->locations.items[row], &descriptions.by_location[row]);
    array_reserve(&profile->stacks, tree->nodes.count);
    for (size_t node = 1; node < tree->nodes.count; node++)
        array_push(&profile->stacks,
                   (struct profile_stack){tree->nodes.items[node].caller,
                                          frame_by_location[tree->nodes.items[node].frame]});

    descriptions_free(&descriptions);
    free(frame_by_location);
    free(filling.function_by_holder);
    buffer_free(&filling.key);
    interner_free(&filling.images);
    interner_free(&filling.files);
    interner_free(&filling.functions);
    id_map_free(&filling.image_by_name_and_module);
    id_map_free(&filling.file_by_path);
}

void code_tables_return_code(struct profile *profile)
{
    array_each (function, &profile->functions)
        function->code = (struct buffer){0};
}
