/* Reducing an ELF file in memory, for the tests and the fuzzer. */
#pragma once

#include "record/bundle/elf/reduce.h"

struct reduced_copy {
    uint8_t *data, *written; /* each as long as the original */
    size_t size, written_bytes;
};

/* Aborts if the piece breaks the sink's contract. */
static inline bool reduced_copy_put(void *context, uint64_t offset, struct bytes bytes,
                                    UNUSED struct error *err)
{
    struct reduced_copy *copy = context;

    if (!bytes.size)
        return true;
    if (offset > copy->size || bytes.size > copy->size - offset ||
        memchr(copy->written + offset, 1, bytes.size))
        abort();
    memcpy(copy->data + offset, bytes.data, bytes.size);
    memset(copy->written + offset, 1, bytes.size);
    copy->written_bytes += bytes.size;
    return true;
}

/* `copy->data` is for the caller to free, also after a failure. */
static inline bool reduced_copy_make(struct bytes original, struct reduced_copy *copy,
                                     struct error *err)
{
    struct elf_source source = elf_source_in_memory(&original);
    struct elf_sink sink = {reduced_copy_put, copy};
    struct elf_file elf;

    *copy = (struct reduced_copy){memory_zeroed(original.size + 1, 1),
                                  memory_zeroed(original.size + 1, 1), original.size};

    bool ok = elf_file_read(&elf, &source, err) &&
              (elf.sections.count ? elf_copy_reduced : elf_copy_whole)(&elf, &sink, err);

    elf_file_free(&elf);
    free(copy->written);
    return ok;
}
