#include <inttypes.h>
#include <stdatomic.h>

#include "format/profile_file.h"
#include "format/support/cursor.h"
#include "format/support/parallel.h"
#include "format/support/units.h"

/* Real tables take some ten times their packed size. A small file never gets a gigabyte. */
#define TABLE_BUDGET_BYTES (512 * MIB)
enum { TABLE_BUDGET_FOR_EACH_BYTE = 32 };
/* Chunks are decoded in turn. These keep that busy with chunks that are unpacked. */
enum { MAX_LOADING_THREADS = 3, CHUNKS_FOR_EACH_THREAD = 4 };

struct profile_reader {
    struct input_file file;
    char *name;
    chunk_array blocks;
    uint64_t fingerprint;
    uint64_t limits[COLUMN_END]; /* above the highest value that a column may hold, or 0 */
};

static bool fail_wrong_kind(const struct profile_reader *reader, struct error *err)
{
    return fail(err, "%s is %s, not a profile", reader->name, file_kind_name(reader->file.kind)) ||
           fail_advice(err, "name a profile, a tape from " REC_NAME " or a perf.data file.");
}

static bool fail_damaged(const struct profile_reader *reader, struct error *err)
{
    if (err->code || *err->advice)
        return fail_context(err, "%s", reader->name);
    error_prefix(err, "%s is damaged", reader->name);
    return fail_advice(err, "copy it again, or make it again from the tape with " CONV_NAME ".");
}

struct loading {
    struct profile_reader *reader;
    const chunk_array *chunks;
    struct profile *profile;
    struct error *err; /* set by whoever sets `failed` */
    size_t budget_bytes;
    uint32_t table_count, code_count;
    uint64_t sample_count;
    bool ended;
    atomic_size_t next_chunk;
    atomic_bool failed;
    struct turnstile decoding;
};

static bool decode_code(struct loading *loading, struct bytes payload, struct error *err)
{
    struct cursor cursor = cursor_over(payload);

    if (payload.size > loading->budget_bytes)
        return fail(err, "its code is too large");
    loading->budget_bytes -= payload.size;
    while (cursor_left(&cursor)) {
        uint64_t row = cursor_varint(&cursor);
        struct bytes code = cursor_bytes(&cursor, cursor_varint(&cursor));

        if (cursor.failed || !row || row >= loading->profile->functions.count ||
            loading->profile->functions.items[row].code.size || !code.size)
            return fail(err, "it has code that is no function's");
        buffer_put(&loading->profile->functions.items[row].code, code.data, code.size);
    }
    return true;
}

static bool load_code(struct loading *loading, struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct bytes payload;
    bool ok = true;

    array_each (chunk, loading->chunks)
        if (ok && chunk->header.kind == PROFILE_CODE)
            ok = chunk_unpack(unpacker, loading->reader->file.fd, chunk, &payload, err) &&
                 decode_code(loading, payload, err);
    chunk_unpacker_free(unpacker);
    return ok;
}

/* Samples and code come without their payload. */
static bool load_chunk(struct loading *loading, const struct chunk *chunk, struct bytes payload,
                       struct error *err)
{
    const struct chunk_header *header = &chunk->header;
    struct profile_reader *reader = loading->reader;

    if (loading->ended || header->format != CHUNK_FORMAT_PROFILE) {
        error_set(err, 0, false, "other chunks follow the profile's own");
        return fail_advice(err, "profiles cannot be joined with cat; name each of them.");
    }
    if (header->kind == PROFILE_SAMPLES) {
        array_push(&reader->blocks, *chunk);
        loading->sample_count += header->count;
        return header->sequence == reader->blocks.count - 1 ||
               fail(err, "a block of samples is missing");
    }

    if (header->kind == PROFILE_TABLES) {
        if (header->sequence != loading->table_count++)
            return fail(err, "a part of its tables is missing");
        return profile_decode(payload, loading->profile, &loading->budget_bytes, err);
    }

    if (header->kind == PROFILE_CODE)
        return header->sequence == loading->code_count++ ||
               fail(err, "a part of its code is missing");

    struct cursor numbers = cursor_over(payload);

    if (header->kind == PROFILE_START)
        reader->fingerprint = cursor_u64(&numbers);
    if (header->kind != PROFILE_END)
        return true;
    loading->ended = true;
    return (cursor_u32(&numbers) == reader->blocks.count &&
            cursor_u32(&numbers) == loading->table_count &&
            cursor_u32(&numbers) == loading->code_count &&
            loading->sample_count == loading->profile->sample_count) ||
           fail(err, "some of its chunks are missing");
}

static void load_chunks(void *context)
{
    struct loading *loading = context;
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct error err;

    for (size_t i; !loading->failed && (i = loading->next_chunk++) < loading->chunks->count;) {
        const struct chunk *chunk = &loading->chunks->items[i];
        struct bytes payload = {0};
        bool ok = chunk->header.kind == PROFILE_SAMPLES || chunk->header.kind == PROFILE_CODE ||
                  chunk_unpack(unpacker, loading->reader->file.fd, chunk, &payload, &err);

        turnstile_enter(&loading->decoding, i);
        if (!loading->failed && !(ok && load_chunk(loading, chunk, payload, &err))) {
            *loading->err = err;
            loading->failed = true;
        }
        turnstile_leave(&loading->decoding);
    }
    chunk_unpacker_free(unpacker);
}

static bool load(struct profile_reader *reader, const struct chunk_index *index,
                 struct profile *profile, bool with_code, struct error *err)
{
    struct loading loading = {
        reader,
        &index->chunks,
        profile,
        err,
        .budget_bytes = MAX(TABLE_BUDGET_BYTES, TABLE_BUDGET_FOR_EACH_BYTE * index->file_bytes),
        .decoding = TURNSTILE_INIT,
    };
    size_t jobs = MIN(usable_cores(), MAX_LOADING_THREADS);

    if (index->damaged_bytes)
        return fail(err, "%s of its %s bytes are changed or cut short",
                    format_count(index->damaged_bytes).text, format_count(index->file_bytes).text);
    parallel_run(MIN(jobs, index->chunks.count / CHUNKS_FOR_EACH_THREAD), load_chunks, &loading);
    reader->limits[COLUMN_THREAD] = profile->threads.count;
    reader->limits[COLUMN_STACK] = profile->stacks.count;
    reader->limits[COLUMN_EVENT] = profile->events.count;
    return !loading.failed && (loading.ended || fail(err, "it is cut short")) &&
           (!with_code || load_code(&loading, err)) && profile_validate(profile, err);
}

static struct profile_reader *take(struct input_file *file, struct profile *profile, bool with_code,
                                   struct error *err)
{
    struct profile_reader *reader = NEW(struct profile_reader);
    struct chunk_index index = {0};
    bool ok;

    reader->file = *file;
    reader->name = string_copy(file->name);
    if (file->kind != FILE_PROFILE)
        ok = fail_wrong_kind(reader, err);
    else
        ok = (chunk_index_read(reader->file.fd, &index, err) &&
              load(reader, &index, profile, with_code, err)) ||
             fail_damaged(reader, err);
    chunk_index_free(&index);
    if (ok)
        return reader;
    profile_reader_free(reader);
    return NULL;
}

struct profile_reader *profile_reader_take(struct input_file *file, struct profile *profile,
                                           struct error *err)
{
    return take(file, profile, true, err);
}

struct profile_reader *profile_reader_skim(struct input_file *file, struct profile *profile,
                                           struct error *err)
{
    return take(file, profile, false, err);
}

struct profile_reader *profile_reader_open(const char *path, struct profile *profile,
                                           struct error *err)
{
    struct input_file file;

    return input_file_open(&file, path, false, err) ? profile_reader_take(&file, profile, err)
                                                    : NULL;
}

void profile_reader_free(struct profile_reader *reader)
{
    if (!reader)
        return;
    input_file_close(&reader->file);
    array_free(&reader->blocks);
    free(reader->name);
    free(reader);
}

uint64_t profile_reader_fingerprint(const struct profile_reader *reader)
{
    return reader->fingerprint;
}

size_t profile_reader_block_count(const struct profile_reader *reader)
{
    return reader->blocks.count;
}

/* Tests signs, because every x86-64 can do that with vectors. `high` is far below 2^63. */
static bool all_within(const uint64_t *values, size_t count, uint64_t low, uint64_t high)
{
    uint64_t signs = 0;

    for (size_t i = 0; i < count; i++)
        signs |= (values[i] - low) | (high - 1 - values[i]);
    return signs <= INT64_MAX;
}

static bool check_block(const struct profile_reader *reader, unsigned columns,
                        const struct sample_block *block, struct error *err)
{
    for (unsigned column = 0; column < COLUMN_END; column++) {
        const uint64_t *values = block->columns[column];
        bool ok = true;

        if (!(columns & COLUMN_BIT(column)))
            continue;
        if (reader->limits[column])
            ok = all_within(values, block->count, 1, reader->limits[column]);
        else if (column == COLUMN_STATE)
            ok = all_within(values, block->count, 0, STATE_UNKNOWN + 1);
        else if (column == COLUMN_CPU)
            ok = all_within(values, block->count, 0, (uint64_t)CPU_UNKNOWN + 1);
        if (!ok)
            return fail(err, "column %u of a block holds a value that is out of range", column);
    }
    return true;
}

bool profile_reader_block(const struct profile_reader *reader, size_t index, unsigned columns,
                          struct chunk_unpacker *unpacker, struct sample_block *block,
                          struct error *err)
{
    const struct chunk *chunk = &reader->blocks.items[index];
    struct bytes payload;
    bool ok = chunk_unpack(unpacker, reader->file.fd, chunk, &payload, err) &&
              sample_block_decode(payload, columns, block, err) &&
              (block->count == chunk->header.count || fail(err, "a block has the wrong count")) &&
              check_block(reader, columns, block, err);

    return ok || fail_damaged(reader, err);
}
