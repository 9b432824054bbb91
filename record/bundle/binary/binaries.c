#include "record/bundle/binary/binaries.h"

#include "record/bundle/binary/copy_queue.h"
#include "record/bundle/binary/misses.h"

/* A file that has not changed for this long is unlikely to change before the next report. */
#define SETTLED_NS (10 * NS_PER_S)
#define LINGER_NS NS_PER_S

enum { MAX_OPEN = 2048, MAX_LINGERING = 256, MAX_KNOWN = 32768 };

struct binaries {
    const struct bundle_context *context;
    ARRAY(struct binary *) known; /* by id */
    struct id_map id_by_digest;
    struct inode_spans spans;
    size_t lingering_count;
    struct copy_queue queue;
    struct misses misses;
    uint32_t report_group; /* of sightings and omissions, which each segment gets afresh */
};

struct binaries *binaries_new(const struct bundle_context *context)
{
    struct binaries *binaries = NEW(struct binaries);

    binaries->context = context;
    binaries->report_group = outbox_new_id(context->outbox);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    array_each (binary, &binaries->known)
        free(*binary);
    array_free(&binaries->known);
    id_map_free(&binaries->id_by_digest);
    inode_spans_free(&binaries->spans);
    copy_queue_free(&binaries->queue);
    misses_free(&binaries->misses);
    free(binaries);
}

bool binaries_have_room(const struct binaries *binaries)
{
    return binaries->queue.list.count < MAX_OPEN;
}

bool binaries_are_waiting(const struct binaries *binaries)
{
    return binaries->queue.list.count > 0;
}

static uint64_t hash_digest(const uint8_t *digest)
{
    return hash_bytes((struct bytes){digest, BUNDLER_DIGEST_BYTES});
}

static struct binary *binary_with(const struct binaries *binaries, const uint8_t *digest)
{
    uint32_t id = id_map_get(&binaries->id_by_digest, hash_digest(digest), 0);
    size_t index = first_index_where(i, binaries->known.count, binaries->known.items[i]->id >= id);
    struct binary *binary = id ? binaries->known.items[index] : NULL;

    return binary && binary->state == BINARY_IN_BUNDLE && !binary->is_partial &&
                   memcmp(binary->digest, digest, BUNDLER_DIGEST_BYTES) == 0
               ? binary
               : NULL;
}

static bool is_unchanged(const struct inode_span *span, const struct file_status *status)
{
    return span->status.changed_ns == status->changed_ns && span->status.size == status->size;
}

/* Takes `*file` if it is worth keeping open. */
static void linger(struct binaries *binaries, struct inode_span *span, struct held_file *file)
{
    if (span->held.generation || binaries->lingering_count >= MAX_LINGERING ||
        file_time_on_tape(file->status.changed_ns) + SETTLED_NS > now_ns())
        return;
    binaries->lingering_count++;
    span->held = *file;
    *file = (struct held_file){0};
}

/* May take `*file`. */
static bool take_in_open(struct binaries *binaries, const struct mapped *mapped,
                         struct held_file *file, uint64_t opened_ns, struct error *err)
{
    struct inode_span *span = inode_spans_latest(&binaries->spans, &mapped->mapping);
    uint64_t since_ns;

    if (span && is_unchanged(span, &file->status) && span->sighting.from_ns <= mapped->time_ns) {
        inode_span_extend(span, opened_ns);
        linger(binaries, span, file);
        if (!span->binary->is_partial)
            misses_remove(&binaries->misses, &mapped->mapping);
        return true;
    }
    if (!inode_content_since(mapped, &file->status, &since_ns, err))
        return false;

    struct binary *binary = NEW(struct binary);

    binary->id = outbox_new_id(binaries->context->outbox);
    array_push(&binaries->known, binary);
    span = inode_spans_add(&binaries->spans, &mapped->mapping, &file->status, binary, since_ns,
                           opened_ns);
    copy_queue_add(&binaries->queue,
                   (struct queued_copy){copy_of_binary(binary->id, mapped, file), span});
    return true;
}

static bool take_in(struct binaries *binaries, const struct mapped *mapped, struct error *err)
{
    struct opener *opener = binaries->context->opener;
    uint64_t opened_ns = now_ns();
    struct held_file file;

    if (MAX(binaries->known.count, binaries->spans.list.count) >= MAX_KNOWN)
        return fail(err, "the bundle already has %s files", format_count(MAX_KNOWN).text);
    if (!locate_mapped_file(opener, mapped, &file, err))
        return inode_spans_bridge(&binaries->spans, mapped);

    bool ok = take_in_open(binaries, mapped, &file, opened_ns, err);

    opener_close(opener, &file);
    return ok;
}

static void look_for(struct binaries *binaries, const struct mapped *mapped)
{
    struct error err = {0};

    if (misses_allow(&binaries->misses, &mapped->mapping) && !take_in(binaries, mapped, &err))
        misses_add(&binaries->misses, &mapped->mapping, &err);
}

void binaries_see(struct binaries *binaries, const struct mapped *mapped)
{
    struct inode_span *span = inode_spans_latest(&binaries->spans, &mapped->mapping);
    bool is_earlier = !span || mapped->time_ns < span->sighting.from_ns;
    bool is_later = !is_earlier && mapped->time_ns > span->sighting.to_ns;

    if (is_later && span->held.generation) {
        free(span->unchecked.mapping.path);
        span->unchecked = *mapped;
        span->unchecked.mapping.path = string_copy(mapped->mapping.path);
    } else if (is_earlier || is_later) {
        look_for(binaries, mapped);
    }
    copy_queue_see(&binaries->queue, inode_spans_latest(&binaries->spans, &mapped->mapping),
                   &mapped->mapping);
}

/*
 * While it is held, its number is not given out again. Deleting it counts as a change, but is none.
 */
static bool is_held_unchanged(struct binaries *binaries, struct inode_span *span)
{
    const struct file_status *now = &span->held.status;

    return opener_stat(binaries->context->opener, &span->held, &(struct error){0}) &&
           (is_unchanged(span, now) || (!now->links && now->size == span->status.size &&
                                        now->modified_ns == span->status.modified_ns));
}

static void check_lingering(struct binaries *binaries)
{
    binaries->lingering_count = 0;
    for (size_t i = 0; i < binaries->spans.list.count; i++) {
        struct inode_span *span = binaries->spans.list.items[i];
        struct mapped unchecked = span->unchecked;
        uint64_t now = now_ns();

        if (!span->held.generation)
            continue;

        bool has_changed = unchecked.mapping.path && !is_held_unchanged(binaries, span);

        span->unchecked.mapping.path = NULL;
        if (unchecked.mapping.path && !has_changed)
            inode_span_extend(span, now);
        if (has_changed || now > span->sighting.to_ns + LINGER_NS)
            opener_close(binaries->context->opener, &span->held);
        if (has_changed)
            look_for(binaries, &unchecked);
        binaries->lingering_count += span->held.generation != 0;
        free(unchecked.mapping.path);
    }
}

static void queue_companions(struct binaries *binaries, struct queued_copy asker)
{
    struct queued_copy companion = asker;

    companion.span = NULL;
    if (copy_of_debug_file(&asker.copy, binaries->context, &companion.copy))
        copy_queue_add(&binaries->queue, companion);
    if (copy_of_shared_file(&asker.copy, binaries->context, &companion.copy))
        copy_queue_add(&binaries->queue, companion);
}

/* False if the bundle has that content already. */
static bool accept_identity(struct binaries *binaries, struct queued_copy *queued)
{
    struct inode_span *span = queued->span;
    const struct elf_facts *facts = &queued->copy.facts;
    struct binary *binary = span->binary, *same = binary_with(binaries, facts->digest.data);

    span->sighting.elf_offset = facts->offset;
    span->sighting.elf_size = facts->size;
    if (!facts->size)
        inode_spans_widen(&binaries->spans, span);
    if (same) {
        same->seen_ns = MAX(same->seen_ns, binary->seen_ns);
        span->binary = same;
        binary->state = BINARY_DROPPED;
        return false;
    }
    binary->state = BINARY_IN_BUNDLE;
    memcpy(binary->digest, facts->digest.data, BUNDLER_DIGEST_BYTES);
    id_map_set(&binaries->id_by_digest, hash_digest(binary->digest), 0, binary->id);
    queued->copy.sighting = span->sighting;
    queued->copy.sighting.file = binary->id;
    return true;
}

/* `failure` is NULL if there was none. What was written of a file stays, and gives what it can. */
static void end_copy(struct binaries *binaries, struct queued_copy *place,
                     const struct error *failure)
{
    const struct bundle_context *context = binaries->context;
    struct queued_copy queued = copy_queue_take(&binaries->queue, place);
    struct copy *copy = &queued.copy;
    struct binary *own =
        queued.span && queued.span->binary->id == copy->about.id ? queued.span->binary : NULL;

    if (own && !copy->has_written)
        own->state = BINARY_DROPPED;
    if (own)
        own->is_partial = failure != NULL;
    if (failure && queued.span)
        misses_add(&binaries->misses, &copy->mapped.mapping, failure);
    else if (failure && copy->is_identified)
        outbox_put_omission(context->outbox, copy->group,
                            &(struct bundle_omission){copy->about.path, (char *)failure->cause});
    else if (queued.span)
        misses_remove(&binaries->misses, &copy->mapped.mapping);
    copy_end(copy, context);
}

void binaries_step(struct binaries *binaries)
{
    struct queued_copy *queued = copy_queue_next(&binaries->queue, binaries->context->samples);
    struct error err = {0};
    enum copy_progress progress = copy_step(&queued->copy, binaries->context, &err);

    if (progress == COPY_IDENTIFIED && (!queued->span || accept_identity(binaries, queued)))
        queue_companions(binaries, *queued);
    else if (progress != COPY_GOES_ON)
        end_copy(binaries, queued, progress == COPY_FAILED ? &err : NULL);
}

void binaries_give_up(struct binaries *binaries, const struct error *cause)
{
    check_lingering(binaries);
    array_each (queued, &binaries->queue.list)
        queued->copy.generation = queued->copy.file.generation = 0; /* they end with the children */
    while (binaries_are_waiting(binaries))
        end_copy(binaries, array_last(&binaries->queue.list), cause);
}

uint64_t binaries_report(struct binaries *binaries)
{
    check_lingering(binaries);
    inode_spans_report(&binaries->spans, binaries->context->outbox, binaries->report_group);
    return misses_report(&binaries->misses, binaries->context->outbox, binaries->report_group);
}

void binaries_forget_before(struct binaries *binaries, uint64_t time_ns)
{
    struct outbox *outbox = binaries->context->outbox;
    size_t kept = 0;

    /* The next snapshot gives these another try. */
    array_each (binary, &binaries->known)
        if ((*binary)->is_partial)
            (*binary)->state = BINARY_DROPPED;
    outbox_forget(outbox, binaries->report_group);
    binaries->report_group = outbox_new_id(outbox);
    inode_spans_forget_before(&binaries->spans, binaries->context->opener, time_ns);
    misses_forget_before(&binaries->misses, time_ns);
    id_map_free(&binaries->id_by_digest);
    array_each (place, &binaries->known) {
        struct binary *binary = *place;

        if (binary->state == BINARY_IN_BUNDLE && binary->seen_ns >= time_ns) {
            binaries->known.items[kept++] = binary;
            id_map_set(&binaries->id_by_digest, hash_digest(binary->digest), 0, binary->id);
        } else {
            outbox_forget(outbox, binary->id);
            free(binary);
        }
    }
    binaries->known.count = kept;
    binaries_report(binaries);
}
