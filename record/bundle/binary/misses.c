#include "record/bundle/binary/misses.h"

#include <errno.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "record/bundle/opener/locate.h"
#include "record/runtime/interface/runtime.h"

#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)

/* The first tries come at once, because each process that maps the file is a new chance. */
enum { MAX_MISSES = 1024, PROMPT_TRIES = 8 };

struct miss {
    uint64_t identity;
    char *path;
    char *reason; /* NULL if it is no omission, or no longer */
    uint32_t major, minor;
    uint64_t inode;
    uint32_t reported_in; /* a group */
    unsigned tries;
    bool hung, rewritten;
    uint64_t seen_ns, pause_ns, retry_ns;
};

static struct miss *find(const struct misses *misses, const struct tape_mapping *mapping)
{
    uint32_t number = id_map_get(&misses->by_identity, mapping_identity(mapping), 0);

    return number ? &misses->list.items[number - 1] : NULL;
}

static struct miss *find_or_add(struct misses *misses, const struct tape_mapping *mapping)
{
    struct miss *miss = find(misses, mapping);

    if (miss || misses->list.count == MAX_MISSES)
        return miss;
    array_push(&misses->list, (struct miss){mapping_identity(mapping), path_unmarked(mapping->path),
                                            .major = mapping->major, .minor = mapping->minor,
                                            .inode = mapping->inode});
    miss = array_last(&misses->list);
    id_map_set(&misses->by_identity, miss->identity, 0, (uint32_t)misses->list.count);
    return miss;
}

void misses_add(struct misses *misses, const struct tape_mapping *mapping, const struct error *err)
{
    struct miss *miss = find_or_add(misses, mapping);
    bool is_omission =
        err->code != ENOEXEC && !known_runtime_has_scratch_file(path_base_name(mapping->path));

    if (!miss) {
        misses->unlisted += is_omission;
        return;
    }
    free(miss->reason);
    miss->reason = is_omission ? string_copy(err->cause) : NULL;
    miss->rewritten = err->code == ESTALE;
    miss->hung = err->code == ETIMEDOUT;
    misses->has_hung |= miss->hung;
    if (miss->hung || err->code == ECHILD)
        miss->pause_ns = LONGEST_PAUSE_NS;
    else if (++miss->tries >= PROMPT_TRIES)
        miss->pause_ns = MIN(2 * miss->pause_ns + FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
    miss->seen_ns = now_ns();
    miss->retry_ns = miss->seen_ns + miss->pause_ns;
}

void misses_remove(struct misses *misses, const struct tape_mapping *mapping)
{
    struct miss *miss = find(misses, mapping);

    if (!miss)
        return;
    free(miss->reason);
    *miss = (struct miss){miss->identity, miss->path, .major = miss->major, .minor = miss->minor,
                          .inode = miss->inode};
}

bool misses_allow(struct misses *misses, const struct tape_mapping *mapping)
{
    struct miss *own = find(misses, mapping);
    uint64_t now = now_ns();

    if (own)
        own->seen_ns = now;
    if (own && now < own->retry_ns)
        return false;
    if (!misses->has_hung)
        return true;
    array_each (other, &misses->list) {
        if (other->hung && now < other->retry_ns && other->major == mapping->major &&
            other->minor == mapping->minor) {
            struct error err;

            error_set(&err, 0, false, "%s", other->reason);
            misses_add(misses, mapping, &err);
            return false;
        }
    }
    return true;
}

uint64_t misses_report(struct misses *misses, struct outbox *outbox, uint32_t group)
{
    uint64_t count = misses->unlisted;

    array_each (miss, &misses->list) {
        if (!miss->reason)
            continue;
        if (miss->reported_in != group)
            outbox_put_omission(outbox, group,
                                &(struct bundle_omission){miss->path, miss->reason, miss->rewritten,
                                                          miss->major, miss->minor, miss->inode});
        miss->reported_in = group;
        count++;
    }
    return count;
}

void misses_forget_before(struct misses *misses, uint64_t time_ns)
{
    size_t kept = 0;

    id_map_free(&misses->by_identity);
    array_each (miss, &misses->list) {
        if (miss->seen_ns >= time_ns) {
            id_map_set(&misses->by_identity, miss->identity, 0, (uint32_t)kept + 1);
            misses->list.items[kept++] = *miss;
        } else {
            free(miss->path);
            free(miss->reason);
        }
    }
    misses->list.count = kept;
}

void misses_free(struct misses *misses)
{
    misses_forget_before(misses, UINT64_MAX);
    array_free(&misses->list);
}
