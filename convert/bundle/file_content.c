#include "convert/bundle/file_content.h"

#include "format/support/parallel.h"
#include "format/support/units.h"

#define MAX_FILE_BYTES (64 * GIB)

bool file_content_add(struct file_content *content, struct piece_store *store,
                      struct bundle_piece *piece, struct error *err)
{
    struct file_piece kept = {{piece->offset, piece->data.size, piece->time_ns, piece->after_ns}};

    if (piece->offset > MAX_FILE_BYTES - piece->data.size)
        return fail(err, "a bundled file is larger than %s", format_size(MAX_FILE_BYTES).text);
    if (!piece->data.size)
        return true;
    if (!piece_store_put(store, &piece->data, &kept.stored, err))
        return false;
    array_push(&content->pieces, kept);
    return true;
}

void file_content_free(struct file_content *content)
{
    array_each (piece, &content->pieces)
        free(piece->stored.held);
    array_free(&content->pieces);
    array_free(&content->packed);
    free(content->failure);
}

static int compare_pieces(const void *left, const void *right)
{
    return COMPARE(((const struct file_piece *)left)->run.offset,
                   ((const struct file_piece *)right)->run.offset);
}

/* Every chunk repeats the headers of its file, so that it is of use without the others. */
static struct bundled_run without_overlap(struct bundled_run run, uint64_t end)
{
    uint64_t overlap = MIN(end - MIN(end, run.offset), run.size);

    run.offset += overlap;
    run.size -= overlap;
    return run;
}

void file_content_survey(struct file_content *content, struct bundled_file *file)
{
    uint64_t total = 0, end = 0, packed_bytes = 0;

    array_sort(&content->pieces, compare_pieces);
    file->runs.count = 0;
    array_each (piece, &content->pieces) {
        struct bundled_run run = without_overlap(piece->run, end);

        if (!run.size)
            continue;
        array_push(&file->runs, run);
        total += run.size;
        end = run.offset + run.size;
    }
    array_each (packed, &content->packed)
        packed_bytes += packed->chunk.payload_bytes;
    file->whole = packed_bytes ? total + packed_bytes >= file->about.size
                               : total == (file->about.size ?: end);
}

struct unpacking {
    struct file_content *content;
    struct piece_store *store;
    uint32_t id;
    atomic_size_t next;
    struct turnstile turns;
    bool failed;
    struct error *err;
};

/* A chunk that does not unpack leaves a hole, as one that is lost does. */
static void unpack_chunks(void *context)
{
    struct unpacking *unpacking = context;
    struct file_content *content = unpacking->content;
    struct chunk_unpacker *unpacker = chunk_unpacker_new();

    for (size_t i; (i = unpacking->next++) < content->packed.count;) {
        const struct packed_chunk *packed = &content->packed.items[i];
        size_t budget_bytes = BUNDLE_MAX_CHUNK_TABLE_BYTES;
        struct tape_bundle tables = {0};
        struct bytes payload;
        struct error err;
        bool ok = chunk_unpack(unpacker, packed->fd, &packed->chunk, &payload, &err) &&
                  wire_decode(&tape_bundle_schema, payload, &tables, &budget_bytes, &err);

        turnstile_enter(&unpacking->turns, i);
        array_each (piece, &tables.pieces)
            if (ok && !unpacking->failed && piece->file == unpacking->id)
                unpacking->failed =
                    content->pieces.count >= BUNDLE_MAX_PIECES
                        ? !fail(unpacking->err, "it comes in too many pieces")
                        : !file_content_add(content, unpacking->store, piece, unpacking->err);
        if (unpacking->failed)
            unpacking->next = content->packed.count;
        turnstile_leave(&unpacking->turns);
        wire_free(&tape_bundle_schema, &tables);
    }
    chunk_unpacker_free(unpacker);
}

static bool assemble(struct file_content *content, struct piece_store *store,
                     const struct bundled_file *file, struct error *err)
{
    uint64_t size = array_last(&file->runs)->offset + array_last(&file->runs)->size, filled = 0;
    uint64_t end = 0;
    struct workspace workspace;

    array_each (run, &file->runs)
        filled += run->size;
    if (!piece_store_workspace(store, size, filled, file->runs.count, &workspace, err))
        return false;
    array_each (piece, &content->pieces) {
        struct bundled_run run = without_overlap(piece->run, end);

        if (!piece_store_take(store, &piece->stored, piece->run.size - run.size, &workspace,
                              run.offset, err))
            return false;
        end = MAX(end, run.offset + run.size);
    }
    content->bytes = (struct bytes){workspace.data, size};
    return true;
}

bool file_content_get(struct file_content *content, struct piece_store *store,
                      struct bundled_file *file, size_t jobs, struct error *err)
{
    if (once_begin(&content->assembling)) {
        struct unpacking unpacking = {content, store, file->about.id, .turns = TURNSTILE_INIT,
                                      .err = err};

        if (content->packed.count) {
            parallel_run(MIN(jobs, content->packed.count), unpack_chunks, &unpacking);
            array_free(&content->packed);
            file_content_survey(content, file);
        }
        if (unpacking.failed || (file->runs.count && !assemble(content, store, file, err)))
            content->failure = memory_copy(err, sizeof *err);
        once_end(&content->assembling);
    }
    if (content->failure)
        *err = *content->failure;
    return !content->failure;
}
