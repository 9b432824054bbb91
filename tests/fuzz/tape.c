/* conv on any bytes: the framing, the search after damage, and the wrappings that it takes off. */
#include "tests/fuzz/conv.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    run_conv(fuzz_file_of(data, size), size);
    return 0;
}
