/* Finding when a tape with valid checksums was recorded, by its ends and by all its headers. */
#include "format/tape_parts.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file files[] = {fuzz_file_of(data, size), fuzz_file_sealed(data, size)};
    tape_part_array parts = {0};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        tape_parts_read(&(struct input_file){"input", files[i].fd}, false, &parts, &err);
        close(files[i].fd);
    }
    array_each (part, &parts)
        if (part->from_ns > part->to_ns)
            abort();
    tape_parts_free(&parts);
    return 0;
}
