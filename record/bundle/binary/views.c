#include "record/bundle/binary/views.h"

#include "format/support/text.h"

static uint64_t path_hash_of(const struct tape_mapping *mapping)
{
    char *path = mapping_plain_path(mapping);
    uint64_t hash = hash_bytes(string_bytes(path));

    free(path);
    return hash;
}

void view_extend(struct view *view, uint64_t to_ns)
{
    view->sighting.to_ns = to_ns;
    view->binary->seen_ns = MAX(view->binary->seen_ns, to_ns);
    view->reported = false;
}

void views_add(struct views *views, const struct tape_mapping *mapping,
               const struct file_status *status, struct binary *binary, uint64_t from_ns,
               uint64_t to_ns)
{
    struct view view = {bundle_sighting_of(mapping), binary,
                        mapping_identity(mapping),   path_hash_of(mapping),
                        status->changed_ns,          status->size};

    view.sighting.from_ns = from_ns;
    view_extend(&view, to_ns);
    array_push(&views->list, view);
    id_map_set(&views->latest, view.identity, 0, (uint32_t)views->list.count);
}

struct view *views_latest(const struct views *views, const struct tape_mapping *mapping)
{
    uint32_t number = id_map_get(&views->latest, mapping_identity(mapping), 0);
    struct view *view = number ? &views->list.items[number - 1] : NULL;

    return view && view->binary->state != BINARY_DROPPED ? view : NULL;
}

/* Had the inode been given to another file at that path, its mapping would have been reported. */
bool views_bridge(struct views *views, const struct mapped *mapped)
{
    uint64_t path_hash = path_hash_of(&mapped->mapping);

    if (!is_from_snapshot(mapped)) {
        array_each (view, &views->list)
            if (view->path_hash == path_hash)
                view->path_hash = 0;
        return false;
    }

    struct view *view = views_latest(views, &mapped->mapping);

    if (!view || view->path_hash != path_hash || !ends_with(mapped->mapping.path, DELETED_SUFFIX))
        return false;
    view_extend(view, mapped->time_ns);
    return true;
}

void views_redirect(struct views *views, const struct binary *from, struct binary *to)
{
    to->seen_ns = MAX(to->seen_ns, from->seen_ns);
    array_each (view, &views->list)
        if (view->binary == from)
            view->binary = to;
}

void views_report(struct views *views, struct outbox *outbox, uint32_t group)
{
    array_each (view, &views->list) {
        if (view->reported || view->binary->state != BINARY_WRITTEN)
            continue;
        view->sighting.file = view->binary->id;
        view->reported = true;
        outbox_put_sighting(outbox, group, &view->sighting);
    }
}

void views_forget_before(struct views *views, uint64_t time_ns)
{
    size_t kept = 0;

    id_map_free(&views->latest);
    array_each (view, &views->list) {
        if (view->binary->state == BINARY_DROPPED || view->sighting.to_ns < time_ns)
            continue;
        view->reported = false;
        id_map_set(&views->latest, view->identity, 0, (uint32_t)kept + 1);
        views->list.items[kept++] = *view;
    }
    views->list.count = kept;
}

void views_free(struct views *views)
{
    array_free(&views->list);
    id_map_free(&views->latest);
}
