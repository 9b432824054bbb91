/* A fuzzer's input as a file that a whole tool can be run on. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "format/chunk.h"
#include "format/support/file.h"

struct fuzz_file {
    int fd;
    char path[32];
};

static inline struct fuzz_file fuzz_file_of(const uint8_t *data, size_t size)
{
    struct fuzz_file file = {memfd_create("input", MFD_CLOEXEC)};

    if (!write_all(file.fd, data, size))
        abort();
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", file.fd);
    return file;
}

/*
 * The same with valid checksums, for input in the form that `zstd -d` leaves: each chunk's payload
 * is made to reach the next header, so that changes get past the framing.
 */
static inline struct fuzz_file fuzz_file_sealed(const uint8_t *data, size_t size)
{
    enum { CRC_OFFSET = 20, SIZES_OFFSET = 64 };
    static const uint8_t start[] = {0x5a, 0x2a, 0x4d, 0x18, CHUNK_HEADER_BYTES - 8, 0, 0, 0};
    uint8_t *copy = memory_copy(data, size), *end = copy + size;
    uint8_t *header = memmem(copy, size, start, sizeof start);

    while (header && end - header >= CHUNK_HEADER_BYTES) {
        uint8_t *payload = header + CHUNK_HEADER_BYTES;
        uint8_t *next = memmem(payload, (size_t)(end - payload), start, sizeof start);
        uint32_t sizes[] = {(uint32_t)((next ? next : end) - payload), 0, 0};

        memcpy(header + SIZES_OFFSET, sizes, sizeof sizes);

        uint32_t crc = (uint32_t)crc32_z(crc32_z(0, header, CRC_OFFSET), header + CRC_OFFSET + 4,
                                         CHUNK_HEADER_BYTES - CRC_OFFSET - 4);

        memcpy(header + CRC_OFFSET, &crc, sizeof crc);
        header = next;
    }

    struct fuzz_file file = fuzz_file_of(copy, size);

    free(copy);
    return file;
}
