/* Go, whose programs carry a table of their functions, lines and frame sizes even when stripped. */
#include "convert/runtime/go/go_frames.h"
#include "convert/runtime/go/go_table.h"

struct go_binary {
    struct go_table table; /* first, as go_leave_frame() needs no more */
    uint64_t built_s;
};

static void *open_binary(struct image_files *files)
{
    struct go_module module;
    struct go_table table;

    if (!go_module_find(&module, files))
        return NULL;
    if (!go_table_read(&table, &module)) {
        elf_file_note_damage(module.holder, "its Go table cannot be read");
        return NULL;
    }
    if (table.has_unknown_layout)
        console_warn(files->context->console,
                     "%s is from a release of Go whose layout is not known, so its inlined "
                     "functions count for their callers.",
                     image_files_path(files));

    struct go_binary *binary = NEW(struct go_binary);

    *binary = (struct go_binary){table, image_files_modified_s(files)};
    return binary;
}

static bool function_at(const void *tables, uint64_t address, struct runtime_function *function)
{
    const struct go_binary *binary = tables;
    struct go_function found;

    if (!go_table_function_at(&binary->table, address, &found))
        return false;
    *function = (struct runtime_function){found.name, found.start, found.size};
    return true;
}

static bool expand_frame(const struct runtime_frame *frame, struct code_name *name)
{
    const struct go_binary *binary = frame->binary.tables;
    struct go_function function;

    if (!go_table_function_at(&binary->table, frame->address, &function))
        return false;
    go_table_describe(&binary->table, &function, frame->address, name);
    array_each (each, &name->frames)
        each->file.built_s = each->declared_in.built_s = binary->built_s;
    return true;
}

const struct runtime go_runtime = {
    .name = "Go",
    .open_binary = open_binary,
    .function_at = function_at,
    .leave_frame = go_leave_frame,
    .expand_frame = expand_frame,
};
