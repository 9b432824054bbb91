#include "record/bundle/binary/binaries.h"

#include <errno.h>

#include "record/bundle/binary/misses.h"
#include "record/bundle/binary/pack.h"
#include "record/bundle/binary/views.h"
#include "record/bundle/elf/held_elf.h"

enum { MAX_OPEN = 256, MAX_KNOWN = 32768 };

struct job {
    struct binary *binary;
    struct mapped mapped;
    struct held_file file;
};

struct binaries {
    const struct desk *desk;
    ARRAY(struct binary *) known;
    struct id_map known_by_key; /* an index, plus 1 */
    struct views views;
    ARRAY(struct job) jobs; /* oldest first */
    struct misses misses;
    uint32_t report_group; /* of sightings and omissions, which each segment gets afresh */
};

struct binaries *binaries_new(const struct desk *desk)
{
    struct binaries *binaries = NEW(struct binaries);

    binaries->desk = desk;
    binaries->report_group = outbox_new_id(desk->outbox);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    array_each (binary, &binaries->known)
        free(*binary);
    array_each (job, &binaries->jobs)
        free(job->mapped.mapping.path);
    array_free(&binaries->known);
    views_free(&binaries->views);
    array_free(&binaries->jobs);
    id_map_free(&binaries->known_by_key);
    misses_free(&binaries->misses);
    free(binaries);
}

bool binaries_have_room(const struct binaries *binaries)
{
    return binaries->jobs.count < MAX_OPEN;
}

bool binaries_are_waiting(const struct binaries *binaries)
{
    return binaries->jobs.count > 0;
}

static bool same_id(const struct build_id *a, const struct build_id *b)
{
    return bytes_equal(build_id_bytes(a), build_id_bytes(b));
}

static struct binary *find_binary(const struct binaries *binaries, const struct build_id *key)
{
    uint32_t number = id_map_get(&binaries->known_by_key, hash_bytes(build_id_bytes(key)), 0);
    struct binary *binary = number ? binaries->known.items[number - 1] : NULL;

    return binary && binary->state != BINARY_DROPPED && same_id(&binary->key, key) ? binary : NULL;
}

static void index_binary(struct binaries *binaries, const struct binary *binary)
{
    size_t index =
        first_index_where(i, binaries->known.count, binaries->known.items[i]->id >= binary->id);

    if (binary->key.size)
        id_map_set(&binaries->known_by_key, hash_bytes(build_id_bytes(&binary->key)), 0,
                   (uint32_t)index + 1);
}

/* Takes `*file`, and leaves it closed. */
static struct binary *add_binary(struct binaries *binaries, const struct mapped *mapped,
                                 struct held_file *file, const struct build_id *build_id)
{
    struct job job = {NEW(struct binary), *mapped, *file};

    *job.binary =
        (struct binary){outbox_new_id(binaries->desk->outbox), BINARY_WAITING, *build_id, now_ns()};
    job.mapped.mapping.path = string_copy(mapped->mapping.path);
    *file = (struct held_file){0};
    array_push(&binaries->known, job.binary);
    array_push(&binaries->jobs, job);
    index_binary(binaries, job.binary);
    return job.binary;
}

struct build_id_test {
    const struct desk *desk;
    const struct build_id *wanted;
};

static bool has_build_id(void *context, const struct held_file *candidate, struct error *err)
{
    const struct build_id_test *test = context;
    struct build_id found;

    if (!held_elf_build_id(test->desk->courier, candidate, &found, err) && err->code != ENOEXEC)
        return false;
    return same_id(&found, test->wanted) || fail(err, "another file has taken its place");
}

static bool open_mapped(const struct desk *desk, const struct mapped *mapped,
                        struct held_file *file, struct error *err)
{
    struct build_id_test test = {desk, &mapped->mapping.build_id};

    if (test.wanted->size)
        return locate_mapped_file(desk->courier, mapped, has_build_id, &test, file, err);
    return locate_mapped_file(desk->courier, mapped, has_inode_of_mapping, (void *)&mapped->mapping,
                              file, err);
}

static bool take_in_by_inode(struct binaries *binaries, const struct mapped *mapped,
                             struct held_file *file, uint64_t opened_ns, struct error *err)
{
    struct view *latest = views_latest(&binaries->views, &mapped->mapping);
    struct file_status status = file->status;
    struct build_id build_id;
    uint64_t since_ns;

    if (latest && latest->changed_ns == status.changed_ns && latest->size == status.size &&
        latest->sighting.from_ns <= mapped->time_ns) {
        view_extend(latest, opened_ns);
        return true;
    }
    if (!held_elf_build_id(binaries->desk->courier, file, &build_id, err) ||
        !inode_content_since(mapped, &status, &since_ns, err))
        return false;

    struct binary *binary =
        find_binary(binaries, &build_id) ?: add_binary(binaries, mapped, file, &build_id);

    views_add(&binaries->views, &mapped->mapping, &status, binary, since_ns, opened_ns);
    return true;
}

/* Later snapshots know it only by its inode, and by then it may be out of reach. */
static void take_in_by_build_id(struct binaries *binaries, const struct mapped *mapped,
                                struct held_file *file, uint64_t opened_ns)
{
    struct file_status status = file->status;
    struct tape_mapping by_inode = {.path = mapped->mapping.path,
                                    .major = status.major,
                                    .minor = status.minor,
                                    .inode = status.inode};
    struct binary *binary = add_binary(binaries, mapped, file, &mapped->mapping.build_id);

    views_add(&binaries->views, &by_inode, &status, binary, mapped->time_ns, opened_ns);
}

static bool take_in(struct binaries *binaries, const struct mapped *mapped, struct error *err)
{
    uint64_t opened_ns = now_ns();
    struct held_file file;
    bool ok = true;

    if (MAX(binaries->known.count, binaries->views.list.count) >= MAX_KNOWN)
        return fail(err, "the bundle already has %s files", format_count(MAX_KNOWN).text);
    if (!open_mapped(binaries->desk, mapped, &file, err))
        return views_bridge(&binaries->views, mapped);
    if (mapped->mapping.build_id.size)
        take_in_by_build_id(binaries, mapped, &file, opened_ns);
    else
        ok = take_in_by_inode(binaries, mapped, &file, opened_ns, err);
    courier_close(binaries->desk->courier, &file);
    return ok;
}

static struct binary *known_behind(const struct binaries *binaries, const struct mapped *mapped)
{
    if (mapped->mapping.build_id.size)
        return find_binary(binaries, &mapped->mapping.build_id);

    const struct view *view = views_latest(&binaries->views, &mapped->mapping);

    return view && view->sighting.from_ns <= mapped->time_ns &&
                   mapped->time_ns <= view->sighting.to_ns
               ? view->binary
               : NULL;
}

void binaries_see(struct binaries *binaries, const struct mapped *mapped)
{
    struct binary *known = known_behind(binaries, mapped);
    size_t job_count = binaries->jobs.count;
    struct error err = {0};

    if (known)
        known->seen_ns = now_ns();
    if (known || !misses_allow(&binaries->misses, &mapped->mapping))
        return;
    if (!take_in(binaries, mapped, &err))
        misses_add(&binaries->misses, &mapped->mapping, &err);
    else if (binaries->jobs.count == job_count) /* else its copy decides */
        misses_remove(&binaries->misses, &mapped->mapping);
}

/* A file that hung took every open one with it. */
static bool reopen(const struct desk *desk, struct job *job, struct error *err)
{
    struct file_status before = job->file.status;

    if (courier_holds(desk->courier, &job->file))
        return true;
    if (!open_mapped(desk, &job->mapped, &job->file, err))
        return false;
    return job->mapped.mapping.build_id.size || job->file.status.changed_ns == before.changed_ns ||
           fail(err, "it was overwritten before it could be read");
}

static bool copy(struct binaries *binaries, struct job *job, struct bundle_file *identity,
                 struct error *err)
{
    const struct desk *desk = binaries->desk;
    struct binary *binary = job->binary;

    if (!desk_has_time(desk, err) || !reopen(desk, job, err))
        return false;
    if (!binary->key.size) {
        if (!pack_hash_content(desk, &job->file, &identity->content_hash, err))
            return false;

        struct build_id key = build_id_from(buffer_bytes(&identity->content_hash));
        struct binary *same = find_binary(binaries, &key);

        if (same) {
            views_redirect(&binaries->views, binary, same);
            binary->state = BINARY_DROPPED;
            return true;
        }
        binary->key = key;
        index_binary(binaries, binary);
    }
    if (!pack_binary(desk, &job->mapped, &job->file, identity, err))
        return false;
    binary->state = BINARY_WRITTEN;
    return true;
}

void binaries_copy_next(struct binaries *binaries)
{
    struct job job = binaries->jobs.items[0];
    struct bundle_file identity = {.id = job.binary->id, .build_id = job.binary->key};
    struct error err = {0};

    memmove(binaries->jobs.items, binaries->jobs.items + 1, --binaries->jobs.count * sizeof job);
    if (copy(binaries, &job, &identity, &err)) {
        misses_remove(&binaries->misses, &job.mapped.mapping);
    } else {
        job.binary->state = BINARY_DROPPED;
        outbox_forget(binaries->desk->outbox, job.binary->id);
        misses_add(&binaries->misses, &job.mapped.mapping, &err);
    }
    courier_close(binaries->desk->courier, &job.file);
    buffer_free(&identity.content_hash);
    free(job.mapped.mapping.path);
}

uint64_t binaries_report(struct binaries *binaries)
{
    views_report(&binaries->views, binaries->desk->outbox, binaries->report_group);
    return misses_report(&binaries->misses, binaries->desk->outbox, binaries->report_group);
}

void binaries_forget_before(struct binaries *binaries, uint64_t time_ns)
{
    struct outbox *outbox = binaries->desk->outbox;
    size_t kept = 0;

    binaries_report(binaries);
    outbox_forget(outbox, binaries->report_group);
    binaries->report_group = outbox_new_id(outbox);
    views_forget_before(&binaries->views, time_ns);
    misses_forget_before(&binaries->misses, time_ns);
    array_each (binary, &binaries->known) {
        if ((*binary)->state == BINARY_WRITTEN && (*binary)->seen_ns >= time_ns) {
            binaries->known.items[kept++] = *binary;
        } else {
            outbox_forget(outbox, (*binary)->id);
            free(*binary);
        }
    }
    binaries->known.count = kept;
    id_map_free(&binaries->known_by_key);
    array_each (binary, &binaries->known)
        index_binary(binaries, *binary);
    binaries_report(binaries);
}
