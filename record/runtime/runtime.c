#include "record/runtime/interface/runtime.h"

#include "format/support/text.h"

extern const struct askable_runtime askable_jvm, askable_python, askable_node, askable_dotnet;

const struct askable_runtime *const askable_runtimes[] = {&askable_jvm, &askable_python,
                                                          &askable_node, &askable_dotnet, NULL};

const struct askable_runtime *askable_runtime_mapping(const char *name)
{
    for (const struct askable_runtime *const *row = askable_runtimes; *row; row++)
        if ((*row)->library ? starts_with(name, (*row)->library) : (*row)->is_own_file(name))
            return *row;
    return NULL;
}

bool askable_runtime_has_agent(const char *name)
{
    for (const struct askable_runtime *const *row = askable_runtimes; *row; row++)
        if ((*row)->agent && starts_with(name, (*row)->agent))
            return true;
    return false;
}

runtime_rows runtime_row_of(const struct askable_runtime *runtime)
{
    for (size_t i = 0; askable_runtimes[i]; i++)
        if (askable_runtimes[i] == runtime)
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
