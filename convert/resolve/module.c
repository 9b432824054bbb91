#include "convert/resolve/module.h"

#include "format/support/text.h"

static const struct {
    const char *image, *function;
    enum unnamed_cause unnamed;
} placeholders[] = {
    [PLACEHOLDER_TRUNCATED] = {"[marker]", "[truncated]", NAMED},
    [PLACEHOLDER_MISSING_CALLER] = {"[marker]", "[unknown caller]", NAMED},
    [PLACEHOLDER_NO_STACK] = {"[marker]", "[no stack recorded]", NAMED},
    [PLACEHOLDER_EARLIER_WAIT] = {"[marker]", "[waiting since before the recording]", NAMED},
    [PLACEHOLDER_NO_MAPPING] = {"[unknown]", "[no mapping]", UNNAMED_NO_MAPPING},
    [PLACEHOLDER_IN_DOUBT] = {"[unknown]", "[mapping in doubt]", UNNAMED_IN_DOUBT},
    [PLACEHOLDER_HYPERVISOR] = {"[hypervisor]", "[hypervisor]", UNNAMED_GUEST},
    [PLACEHOLDER_GUEST_KERNEL] = {"[guest]", "[guest kernel]", UNNAMED_GUEST},
    [PLACEHOLDER_GUEST_USER] = {"[guest]", "[guest user]", UNNAMED_GUEST},
    [PLACEHOLDER_BAD_RECORD] = {"[unknown]", "[unreadable sample]", UNNAMED_BAD_RECORD},
    [PLACEHOLDER_UNREADABLE_FRAME] = {"[unknown]", "[unreadable frame]", UNNAMED_INTERPRETED},
    [PLACEHOLDER_KERNEL_FUNCTION] = {"[kernel]", NULL, NAMED},
};

void modules_init(struct modules *modules)
{
    *modules = (struct modules){0};
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        array_push(&modules->rows, (struct module){MODULE_PLACEHOLDER, placeholders[i].image,
                                                   .function = placeholders[i].function,
                                                   .unnamed = placeholders[i].unnamed});
}

void modules_free(struct modules *modules)
{
    array_free(&modules->rows);
    interner_free(&modules->names);
    id_map_free(&modules->row_by_source_and_name);
}

uint32_t modules_add(struct modules *modules, struct module module, struct bytes name)
{
    uintptr_t source = module_source(&module);
    uint32_t name_id = interner_add(&modules->names, name);
    uint32_t row = id_map_get(&modules->row_by_source_and_name, source, name_id);

    if (row)
        return row;
    module.name = interner_text(&modules->names, name_id);
    row = (uint32_t)modules->rows.count;
    array_push(&modules->rows, module);
    id_map_set(&modules->row_by_source_and_name, source, name_id, row);
    return row;
}

enum function_role module_role_of(const struct module *module, const struct jit_code *code,
                                  const struct profile_function *function)
{
    const char *symbol =
        *or_empty(function->linkage_name) ? function->linkage_name : function->name;

    if (module->kind == MODULE_INTERPRETED || function->unnamed == UNNAMED_INTERPRETED)
        return FUNCTION_OF_LANGUAGE;
    if (module->kind != MODULE_KERNEL && module->kind != MODULE_PLACEHOLDER &&
        runtimes_claim_as_interpreter(module->image ? module->name : "",
                                      function->unnamed ? NULL : symbol))
        return FUNCTION_OF_INTERPRETER;
    return code && code->runtime ? FUNCTION_OF_LANGUAGE : FUNCTION_NATIVE;
}
