#include "record/runtime/interface/runtime.h"

#include "format/support/text.h"

extern const struct askable_runtime askable_jvm;

static const struct askable_runtime *const runtimes[] = {&askable_jvm};

const struct askable_runtime *askable_runtime_mapping(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (starts_with(name, runtimes[i]->library))
            return runtimes[i];
    return NULL;
}
