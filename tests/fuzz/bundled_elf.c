/* What the bundler does with a mapped file, at each level. */
#include <sys/stat.h>

#include "format/support/units.h"
#include "record/bundler/elf_copy.h"
#include "tests/fuzz/input.h"
#include "tests/unit/record/reduced_copy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void copy_as_bundler(const uint8_t *data, size_t size, enum bundle_level level)
{
    struct fuzz_file file = fuzz_file_of(data, size);
    struct bundler_reply reply = {.more = true};
    struct buffer payload = {0};
    struct stat status;
    struct error err;

    fstat(file.fd, &status);

    struct bundler_request request = {.level = level,
                                      .file_bytes = size,
                                      .mapped_offset = size / 2,
                                      .modified_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                                     (uint64_t)status.st_mtim.tv_nsec};
    struct elf_copy *copy = elf_copy_open(&file.fd, &request, &err);

    if (!copy)
        return;
    while (elf_copy_identify(copy, &reply, &err) && reply.more)
        continue;
    while (elf_copy_next_chunk(copy, &request, &reply, &payload, &err) && reply.more)
        payload.size = 0;
    elf_copy_free(copy);
    buffer_free(&payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reduced_copy copy;

    reduced_copy_make((struct bytes){data, size}, KEEP_TABLES, &copy, &(struct error){0});
    free(copy.data);
    for (enum bundle_level level = BUNDLE_LEVEL_NONE; level <= BUNDLE_LEVEL_FULL; level++)
        copy_as_bundler(data, size, level);
    return 0;
}
