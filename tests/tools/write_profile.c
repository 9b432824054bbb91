#include "tests/tools/write_profile.h"

#include "format/profile_file.h"

bool write_whole_profile(const char *path, const struct profile *profile,
                         const struct sample_block *samples, size_t block_size, struct error *err)
{
    struct profile_writer *writer = profile_writer_open(path, 1, 0, err);
    struct chunk_packer *packer = chunk_packer_new(1);
    struct buffer chunks = {0};
    uint32_t block_count = 0;

    for (size_t first = 0; writer && first < samples->count; first += block_size) {
        struct sample_block block = {MIN(block_size, samples->count - first)};

        for (size_t column = 0; column < COLUMN_END; column++)
            block.columns[column] = samples->columns[column] + first;
        for (; block.field_count < samples->field_count; block.field_count++)
            block.fields[block.field_count] = samples->fields[block.field_count] + first;
        profile_writer_pack(writer, packer, block_count++, &block, &chunks);
    }

    bool ok = writer && profile_writer_put(writer, buffer_bytes(&chunks), err) &&
              profile_writer_commit(writer, profile, block_count, 1, err);

    profile_writer_free(writer);
    chunk_packer_free(packer);
    buffer_free(&chunks);
    return ok;
}
