#include "tests/fuzz/jit_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_source source = {0};
    extent_list extents = {0};

    split_input(data, size, &extents);
    perf_map_read(&source, &extents);
    use_source(&source);
    array_free(&extents);
    return 0;
}
