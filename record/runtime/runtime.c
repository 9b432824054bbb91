#include "record/runtime/interface/runtime.h"

#include "format/support/text.h"

extern const struct known_runtime known_jvm, known_python, known_node, known_dotnet;

const struct known_runtime *const known_runtimes[] = {&known_jvm, &known_python, &known_node,
                                                      &known_dotnet, NULL};

const struct known_runtime *known_runtime_mapping(const char *name)
{
    for (const struct known_runtime *const *row = known_runtimes; *row; row++)
        if ((*row)->library ? starts_with(name, (*row)->library) : (*row)->is_own_file(name))
            return *row;
    return NULL;
}

bool known_runtime_has_scratch_file(const char *name)
{
    for (const struct known_runtime *const *row = known_runtimes; *row; row++)
        if ((*row)->scratch_file && starts_with(name, (*row)->scratch_file))
            return true;
    return false;
}

runtime_rows runtime_row_of(const struct known_runtime *runtime)
{
    for (size_t i = 0; known_runtimes[i]; i++)
        if (known_runtimes[i] == runtime)
            return 1U << i;
    return 0;
}

bool runtime_launch_mentions(const struct runtime_launch *launch, const char *text)
{
    array_each (word, launch->words)
        if (strstr(*word, text))
            return true;
    return false;
}
