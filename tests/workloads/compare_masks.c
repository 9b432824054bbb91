/* The mask's property test without Check, so that it can be built for another architecture. */
#include "tests/unit/record/mask_cases.h"

void *memory_resize(void *pointer, size_t count, size_t size)
{
    void *resized = realloc(pointer, count * size + 1);

    if (!resized)
        abort();
    return resized;
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 2000; seed++)
        if (!mask_case_holds(seed))
            return 1;
    return mask_best_path() != MASK_VECTOR;
}
