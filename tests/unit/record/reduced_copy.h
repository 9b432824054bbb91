/* Reducing an ELF file in memory, for the tests and the fuzzer. */
#pragma once

#include "record/bundler/reduce.h"

struct reduced_copy {
    uint8_t *data, *written; /* each as long as the original */
    size_t size, written_bytes;
};

/* Aborts if the piece lies outside the file, or overlaps another. */
static inline void reduced_copy_put(struct reduced_copy *copy, struct reduced_piece piece)
{
    struct bytes bytes = piece.bytes;

    if (!bytes.size)
        return;
    if (piece.offset > copy->size || bytes.size > copy->size - piece.offset ||
        memchr(copy->written + piece.offset, 1, bytes.size))
        abort();
    memcpy(copy->data + piece.offset, bytes.data, bytes.size);
    memset(copy->written + piece.offset, 1, bytes.size);
    copy->written_bytes += bytes.size;
}

/* `copy->data` is for the caller to free, also after a failure. */
static inline bool reduced_copy_make(struct bytes original, enum reduction_level level,
                                     struct reduced_copy *copy, struct error *err)
{
    struct elf_file *elf = elf_file_from_bytes("", original, err);

    if (elf && level == KEEP_TABLES && !reduction_is_possible(elf))
        level = KEEP_ALL;

    struct reduction *reduction = elf ? reduction_new(elf, level, err) : NULL;
    bool ok = reduction;

    *copy = (struct reduced_copy){memory_zeroed(original.size + 1, 1),
                                  memory_zeroed(original.size + 1, 1), original.size};
    if (ok) {
        array_each (piece, reduction_headers(reduction))
            reduced_copy_put(copy, *piece);
        while (!reduction_is_done(reduction))
            reduced_copy_put(copy, reduction_next(reduction));
        if (copy->written_bytes != reduction_size(reduction))
            abort();
    }
    reduction_free(reduction);
    elf_file_close(elf);
    free(copy->written);
    return ok;
}
