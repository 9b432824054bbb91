#include "format/elf/code_hash.h"

#include <xxhash.h>

enum { RUN_COUNT = 16, RUN_BYTES = 4096 };

uint64_t elf_code_hash(const struct elf_file *file)
{
    const struct elf_section *text = elf_file_section_named(file, ".text");

    if (!text)
        return 0;

    const uint64_t place[] = {text->address, text->size};
    uint64_t hash = XXH64(place, sizeof place, 0);
    size_t stride = MAX(text->stored.size / RUN_COUNT, RUN_BYTES);

    for (size_t at = 0; at < MIN(text->stored.size, RUN_COUNT * stride); at += stride)
        hash = XXH64(text->stored.data + at, MIN(text->stored.size - at, RUN_BYTES), hash);
    return hash;
}
