/* conv on a tape with valid checksums: messages, records, the timeline and the bundle. */
#include "tests/fuzz/conv.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    run_conv(fuzz_file_sealed(data, size), size);
    return 0;
}
