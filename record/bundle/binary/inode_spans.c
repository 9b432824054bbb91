#include "record/bundle/binary/inode_spans.h"

enum { PAGE_BYTES = 4096 };

static uint64_t path_hash_of(const struct tape_mapping *mapping)
{
    return hash_bytes(
        (struct bytes){(const uint8_t *)mapping->path, path_unmarked_length(mapping->path)});
}

static uint32_t page_of(const struct tape_mapping *mapping)
{
    return (uint32_t)MIN(mapping->file_offset / PAGE_BYTES + 1, UINT32_MAX);
}

void inode_span_extend(struct inode_span *span, uint64_t to_ns)
{
    span->sighting.to_ns = MAX(span->sighting.to_ns, to_ns);
    span->binary->seen_ns = MAX(span->binary->seen_ns, to_ns);
    span->reported = false;
}

struct inode_span *inode_spans_add(struct inode_spans *spans, const struct tape_mapping *mapping,
                                   const struct file_status *status, struct binary *binary,
                                   uint64_t from_ns, uint64_t to_ns)
{
    struct inode_span *span = NEW(struct inode_span);

    *span = (struct inode_span){bundle_sighting_of(mapping), binary,
                                mapping_identity(mapping),   page_of(mapping),
                                path_hash_of(mapping),       *status};
    span->sighting.from_ns = from_ns;
    inode_span_extend(span, to_ns);
    array_push(&spans->list, span);
    id_map_set(&spans->latest, span->identity, span->page, (uint32_t)spans->list.count);
    return span;
}

void inode_spans_widen(struct inode_spans *spans, struct inode_span *span)
{
    uint32_t number = id_map_get(&spans->latest, span->identity, span->page);

    if (!number || spans->list.items[number - 1] != span)
        return;
    span->page = 0;
    if (number > id_map_get(&spans->latest, span->identity, 0))
        id_map_set(&spans->latest, span->identity, 0, number);
}

struct inode_span *inode_spans_latest(const struct inode_spans *spans,
                                      const struct tape_mapping *mapping)
{
    uint64_t identity = mapping_identity(mapping);
    uint32_t whole = id_map_get(&spans->latest, identity, 0);
    uint32_t part = id_map_get(&spans->latest, identity, page_of(mapping));
    struct inode_span *span = whole || part ? spans->list.items[MAX(whole, part) - 1] : NULL;

    return span && span->binary->state != BINARY_DROPPED ? span : NULL;
}

/* Had the inode been given to another file at that path, its mapping would have been reported. */
bool inode_spans_bridge(struct inode_spans *spans, const struct mapped *mapped)
{
    uint64_t path_hash = path_hash_of(&mapped->mapping);

    if (!is_from_snapshot(mapped)) {
        array_each (span, &spans->list)
            if ((*span)->path_hash == path_hash)
                (*span)->path_hash = 0;
        return false;
    }

    struct inode_span *span = inode_spans_latest(spans, &mapped->mapping);

    if (!span || span->path_hash != path_hash || !path_marked_deleted(mapped->mapping.path))
        return false;
    inode_span_extend(span, mapped->time_ns);
    return true;
}

void inode_spans_report(struct inode_spans *spans, struct outbox *outbox, uint32_t group)
{
    array_each (place, &spans->list) {
        struct inode_span *span = *place;

        if (span->reported || span->binary->state != BINARY_IN_BUNDLE)
            continue;
        span->sighting.file = span->binary->id;
        span->reported = true;
        outbox_put_sighting(outbox, group, &span->sighting);
    }
}

static void inode_span_free(struct inode_span *span)
{
    free(span->unchecked.mapping.path);
    free(span);
}

void inode_spans_forget_before(struct inode_spans *spans, struct opener *opener, uint64_t time_ns)
{
    size_t kept = 0;

    id_map_free(&spans->latest);
    array_each (place, &spans->list) {
        struct inode_span *span = *place;

        if (span->binary->state == BINARY_DROPPED || span->sighting.to_ns < time_ns) {
            opener_close(opener, &span->held);
            inode_span_free(span);
            continue;
        }
        span->reported = false;
        spans->list.items[kept++] = span;
        id_map_set(&spans->latest, span->identity, span->page, (uint32_t)kept);
    }
    spans->list.count = kept;
}

void inode_spans_free(struct inode_spans *spans)
{
    array_each (span, &spans->list)
        inode_span_free(*span);
    array_free(&spans->list);
    id_map_free(&spans->latest);
}
