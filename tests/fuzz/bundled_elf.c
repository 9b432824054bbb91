#include "tests/unit/record/reduced_copy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reduced_copy copy;
    struct error err;

    reduced_copy_make((struct bytes){data, size}, &copy, &err);
    free(copy.data);
    return 0;
}
