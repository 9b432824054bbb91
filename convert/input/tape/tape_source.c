#include "convert/input/tape/tape_source.h"

#include "convert/input/tape/segment_reader.h"
#include "format/support/text.h"
#include "format/support/units.h"

static bool fail_no_tape(const struct input_file *file, const struct chunk_index *index,
                         struct error *err)
{
    if (file->kind == FILE_TAPE || index->broken.count)
        return fail(err, "%s is a tape, but its %s bytes hold no whole chunk", file->name,
                    format_count(index->file_bytes).text) ||
               fail_advice(err, "copy it again, or record again.");
    if (file->kind == FILE_EMPTY)
        return fail(err, "%s is empty", file->name) ||
               fail_advice(err,
                           "the recorder wrote nothing; look at its messages, and record again.");
    error_set(err, 0, false, "%s is %s, not a tape", file->name, file_kind_name(file->kind));
    if (file->kind != FILE_PROFILE)
        return fail_advice(err, "name a file that " REC_NAME " or perf record wrote.");

    char *word = text_shell_word(file->name);

    error_advise(err, "it needs no converting: " RPT_NAME " --symbols %s", word);
    free(word);
    return false;
}

bool tape_source_add(tape_chunks *chunks, const struct input_file *file,
                     const struct console *console, struct error *err)
{
    struct chunk_index index;
    size_t first = chunks->count;
    uint64_t tape_end = 0, leading_bytes = 0;

    if (!chunk_index_read(file->fd, &index, err)) {
        chunk_index_free(&index);
        return fail_context(err, "%s", file->name);
    }
    array_each (chunk, &index.chunks) {
        if (chunk->header.format != CHUNK_FORMAT_TAPE)
            continue;
        if (chunks->count > first)
            array_last(chunks)->damage_after_bytes += chunk->offset - tape_end;
        else
            leading_bytes = chunk->offset;
        array_push(chunks, (struct tape_chunk){*chunk, file});
        tape_end = chunk_end(chunk);
    }

    bool ok = chunks->count > first || fail_no_tape(file, &index, err);

    if (ok) {
        chunks->items[first].damage_after_bytes += leading_bytes;
        array_last(chunks)->damage_after_bytes += index.file_bytes - tape_end;
        array_each (chunk, &index.broken)
            if (chunk->header.format == CHUNK_FORMAT_TAPE)
                array_push(chunks, (struct tape_chunk){*chunk, file, .broken = true});
        console_detail(console, "%s: %s chunks in %s", file->name,
                       format_count(index.chunks.count).text, format_size(index.file_bytes).text);
    }
    chunk_index_free(&index);
    return ok;
}

/* By identity, the bundle first; among repeats, the good ones first. */
static int compare_chunks(const void *left, const void *right)
{
    const struct tape_chunk *x = left, *y = right;
    const struct chunk_header *a = &x->chunk.header, *b = &y->chunk.header;

    return COMPARE(a->recording, b->recording) ?: COMPARE(a->kind != TAPE_BUNDLE, b->kind != TAPE_BUNDLE) ?: COMPARE(a->segment, b->segment) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->sequence, b->sequence) ?: COMPARE(x->broken, y->broken) ?: strcmp(x->file->name, y->file->name) ?: COMPARE(x->chunk.offset, y->chunk.offset);
}

/* The chunks from `first` on that are of its recording and, if asked, of its segment. */
static struct chunk_run run_from(const struct tape_chunk *first, const struct tape_chunk *end,
                                 bool one_segment)
{
    const struct chunk_header *header = &first->chunk.header;
    struct chunk_run run = {first, first};

    for (; run.end < end; run.end++) {
        const struct chunk_header *other = &run.end->chunk.header;

        if (other->recording != header->recording ||
            (one_segment && (other->segment != header->segment ||
                             (other->kind == TAPE_BUNDLE) != (header->kind == TAPE_BUNDLE))))
            break;
    }
    return run;
}

static struct recording *read_recording(struct chunk_run all, struct error *err)
{
    const struct tape_chunk *first_header = all.first;

    while (first_header + 1 < all.end && first_header->chunk.header.kind == TAPE_BUNDLE)
        first_header++;

    struct recording *recording =
        recording_new(all.first->chunk.header.recording, first_header->file->name);
    struct segment_reader *reader = segment_reader_new(recording);
    bool ok = segment_reader_headers(reader, all, err);

    for (const struct tape_chunk *at = all.first; ok && at < all.end;) {
        struct chunk_run run = run_from(at, all.end, true);

        ok = at->chunk.header.kind == TAPE_BUNDLE ? segment_reader_bundle(reader, run, err)
                                                  : segment_reader_segment(reader, run, err);
        at = run.end;
    }
    for (const struct tape_chunk *at = all.first; at < all.end; at++) {
        recording->health.damaged_bytes += at->damage_after_bytes;
        if (at->damage_after_bytes && !recording->damaged_file)
            recording->damaged_file = at->file->name;
    }
    segment_reader_finish(reader);
    if (ok)
        return recording;
    recording_free(recording);
    return NULL;
}

bool tape_source_read(tape_chunks *chunks, recording_list *recordings, struct error *err)
{
    array_sort(chunks, compare_chunks);
    for (size_t at = 0; at < chunks->count;) {
        struct chunk_run run = run_from(&chunks->items[at], chunks->items + chunks->count, false);
        struct recording *recording = read_recording(run, err);

        if (!recording)
            return false;
        array_push(recordings, recording);
        at += (size_t)(run.end - run.first);
    }
    return true;
}
