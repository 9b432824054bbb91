#include "record/bundle/binary/copy.h"

#include <errno.h>

#include "format/support/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static struct copy copy_for(const struct mapped *mapped, uint32_t id, enum bundle_file_kind kind)
{
    const struct tape_mapping *mapping = &mapped->mapping;
    struct copy copy = {*mapped, .about = {id, kind, .major = mapping->major,
                                           .minor = mapping->minor, .inode = mapping->inode}};

    copy.mapped.mapping.path = string_copy(mapping->path);
    return copy;
}

struct copy copy_of_binary(uint32_t id, const struct mapped *mapped, struct held_file *file)
{
    struct copy copy = copy_for(mapped, id, BUNDLE_ELF);

    copy.group = id;
    copy.about.path = path_unmarked(mapped->mapping.path);
    copy.file = *file;
    *file = (struct held_file){0};
    return copy;
}

/* The bundler chooses only a build id and a base name, so it can lead the opener nowhere else. */
static bool want_companion(const struct copy *asker, const struct bundle_context *context,
                           const struct build_id *id, const char *name, struct copy *copy)
{
    static const char *const shared_folders[] = {"", "x86_64-linux-gnu/", "aarch64-linux-gnu/"};
    const char *path = asker->about.path;
    int length = (int)(path_base_name(path) - path);
    bool is_shared = id != &asker->facts.build_id;
    string_array paths = {0};
    struct buffer hex = {0};

    if (*name && is_shared)
        for (size_t i = 0; i < COUNT_OF(shared_folders); i++)
            array_push(&paths, string_printf(DEBUG_FOLDER "/.dwz/%s%s", shared_folders[i], name));
    else if (*name)
        array_push(&paths, string_printf(DEBUG_FOLDER "%.*s%s", length, path, name));
    if (*name) {
        array_push(&paths, string_printf("%.*s.debug/%s", length, path, name));
        array_push(&paths, string_printf("%.*s%s", length, path, name));
    }
    buffer_put_hex(&hex, build_id_bytes(id));
    if (id->size >= 2)
        array_push(&paths, string_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
                                         buffer_string(&hex), buffer_string(&hex) + 2));
    buffer_free(&hex);
    if (!paths.count)
        return false;
    *copy = copy_for(&asker->mapped, outbox_new_id(context->outbox), BUNDLE_DEBUG);
    copy->group = asker->group;
    copy->about.binary = is_shared ? 0 : asker->about.id;
    copy->wanted_id = *id;
    copy->wanted_checksum = asker->facts.debug_checksum;
    copy->candidates = paths;
    copy->is_shared = is_shared;
    return true;
}

bool copy_of_debug_file(const struct copy *asker, const struct bundle_context *context,
                        struct copy *copy)
{
    const struct elf_facts *facts = &asker->facts;

    return asker->about.kind == BUNDLE_ELF && facts->needs_debug_file &&
           want_companion(asker, context, &facts->build_id, facts->debug_name, copy);
}

bool copy_of_shared_file(const struct copy *asker, const struct bundle_context *context,
                         struct copy *copy)
{
    const struct elf_facts *facts = &asker->facts;

    return !asker->is_shared && facts->shared_id.size &&
           want_companion(asker, context, &facts->shared_id, facts->shared_name, copy);
}

static struct bundler_request request_for(const struct copy *copy, enum bundler_action action)
{
    const struct file_status *status = &copy->file.status;
    struct bundler_request request = {
        action,
        .file = copy->about,
        .sighting = copy->sighting,
        .file_bytes = status->size,
        .modified_ns = (uint64_t)MAX(status->modified_ns, 0),
        .is_debug_file = copy->about.kind == BUNDLE_DEBUG,
    };

    request.mapped_offset = request.is_debug_file ? 0 : copy->mapped.mapping.file_offset;
    request.file.changed_ns = file_time_on_tape(status->changed_ns);
    request.file.modified_s = request.modified_ns / NS_PER_S;
    return request;
}

static void close_file(struct copy *copy, const struct bundle_context *context)
{
    struct bundler_reply reply = {0};
    struct error ignored;

    if (copy->generation && copy->generation == bundler_link_generation(context->bundler))
        bundle_call(context, 0, request_for(copy, BUNDLER_CLOSE), &reply, &ignored);
    wire_free(&bundler_reply_schema, &reply);
    copy->generation = 0;
    opener_close(context->opener, &copy->file);
}

void copy_end(struct copy *copy, const struct bundle_context *context)
{
    close_file(copy, context);
    free(copy->mapped.mapping.path);
    free(copy->about.path);
    string_array_free(&copy->candidates);
    wire_free(&elf_facts_schema, &copy->facts);
}

static bool is_searching(const struct copy *copy)
{
    return copy->about.kind == BUNDLE_DEBUG && !copy->is_identified;
}

/* An opener that hung took every open file with it. */
static bool reopen(struct copy *copy, const struct bundle_context *context, struct error *err)
{
    int64_t changed_ns = copy->file.status.changed_ns;

    if (opener_holds(context->opener, &copy->file))
        return true;
    if (copy->about.kind == BUNDLE_DEBUG)
        return locate_by_path(context->opener, &copy->mapped, copy->about.path, &copy->file, err);
    return locate_mapped_file(context->opener, &copy->mapped, &copy->file, err) &&
           (copy->file.status.changed_ns == changed_ns ||
            fail(err, "it was overwritten before it could be read"));
}

static bool give_to_bundler(struct copy *copy, const struct bundle_context *context,
                            struct error *err)
{
    if (copy->generation == bundler_link_generation(context->bundler))
        return true;
    if (!reopen(copy, context, err) ||
        !bundler_link_give_held(context->bundler, context->opener, &copy->file, err))
        return false;
    copy->generation = bundler_link_generation(context->bundler);
    copy->needs_identifying = true;
    copy->about.time_ns = copy->about.time_ns ?: now_ns();
    return true;
}

/* This also passes over the binary itself, when its link has its own name. */
static bool is_wanted(const struct copy *copy, const struct elf_facts *facts)
{
    return facts->has_names &&
           bytes_equal(build_id_bytes(&facts->build_id), build_id_bytes(&copy->wanted_id)) &&
           (copy->wanted_id.size || facts->checksum == copy->wanted_checksum);
}

static enum copy_progress take_facts(struct copy *copy, struct elf_facts *facts, struct error *err)
{
    copy->needs_identifying = false;
    if (copy->is_identified)
        return bytes_equal(buffer_bytes(&facts->digest), buffer_bytes(&copy->facts.digest)) ||
                       fail(err, "it was overwritten before it could be read")
                   ? COPY_GOES_ON
                   : COPY_FAILED;
    if (is_searching(copy) && !is_wanted(copy, facts))
        return COPY_FAILED;
    if (!facts->digest.size) {
        error_set(err, ENOEXEC, false, "there is nothing to know it by");
        return COPY_FAILED;
    }
    copy->is_identified = true;
    copy->facts = *facts;
    *facts = (struct elf_facts){0};
    return COPY_IDENTIFIED;
}

static enum copy_progress advance(struct copy *copy, const struct bundle_context *context,
                                  struct error *err)
{
    enum copy_progress progress = COPY_FAILED;
    struct bundler_reply reply = {0};

    if (!give_to_bundler(copy, context, err))
        return COPY_FAILED;
    if (copy->needs_identifying) {
        if (bundle_call(context, copy->group, request_for(copy, BUNDLER_IDENTIFY), &reply, err))
            progress = reply.more ? COPY_GOES_ON : take_facts(copy, &reply.facts, err);
    } else if (bundle_call(context, copy->group, request_for(copy, BUNDLER_COPY), &reply, err)) {
        copy->has_written = true;
        copy->has_names_done = reply.has_names_done;
        progress = reply.more ? COPY_GOES_ON : COPY_DONE;
    }
    wire_free(&bundler_reply_schema, &reply);
    return progress;
}

enum copy_progress copy_step(struct copy *copy, const struct bundle_context *context,
                             struct error *err)
{
    if (!copy->about.path && !copy->candidates.count)
        return COPY_DONE;
    if (!copy->about.path)
        copy->about.path = copy->candidates.items[--copy->candidates.count];

    enum copy_progress progress = advance(copy, context, err);

    if (progress != COPY_FAILED)
        return progress;
    /* A bundler that was killed says nothing against the file, so the next one gets a try. */
    if (err->code == ECHILD && !copy->has_lost_bundler) {
        copy->has_lost_bundler = true;
        return COPY_GOES_ON;
    }
    if (!is_searching(copy) || err->code == ETIMEDOUT || err->code == ECHILD)
        return COPY_FAILED;
    close_file(copy, context);
    free(copy->about.path);
    copy->about.path = NULL;
    return COPY_GOES_ON;
}
