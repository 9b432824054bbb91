/*
 * The input is taken for the description of a Python code object, for the instructions of a .NET
 * method, and for a name that Node.js or .NET has announced.
 */
#include <elf.h>

#include "convert/runtime/dotnet/dotnet_frames.h"
#include "convert/runtime/python/python_code.h"
#include "convert/unwind/rule.h"
#include "format/bundle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_name(const char *name, struct interner *texts)
{
    struct jit_code code = {.name = string_bytes(name)};
    const struct runtime *runtime = runtime_of_code(&(struct bundle_file){0}, code.name);
    struct buffer out = {0};

    if (runtime && runtime->put_name)
        runtime->put_name(&out, name);
    if (runtime && runtime->put_parameters)
        runtime->put_parameters(&out, name);
    if (runtime && runtime->find_declaration)
        runtime->find_declaration(name, texts, &(struct source_frame){0});
    if (runtime && runtime->takes_over_from)
        runtime->takes_over_from(&code, &code);
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    struct jit_code method = {.size = size, .code = input};
    struct interner texts = {0};
    struct rule_draft rule;

    for (uint32_t place = 0; place < 64; place++) {
        python_code_describe(input, place * place, &texts, &(struct source_frame){0});
        dotnet_leave_frame(&(struct runtime_frame){place, .code = &method},
                           machine_by_id(EM_X86_64), &rule);
    }

    char *name = string_copy_n((const char *)data, size);

    read_name(name, &texts);
    free(name);
    interner_free(&texts);
    return 0;
}
