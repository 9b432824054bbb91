#include "record/bundle/jit/jit_process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/text.h"

/* Most programs with generated code never write a map, so after a while they are asked less. */
#define EAGER_NS (5 * NS_PER_S)
#define LOOK_PAUSE_NS (700 * NS_PER_MS)
#define HANG_PAUSE_NS (60 * NS_PER_S)

static bool read_owner(uint32_t pid, struct owner *owner)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%u", pid);

    int folder = open(path, O_PATH | O_CLOEXEC);
    bool ok = folder >= 0 && owner_read(folder, pid, owner);

    close_fd(&folder);
    return ok;
}

static bool open_tmp_of(uint32_t pid, const struct bundle_context *context, struct held_file *tmp,
                        struct error *err)
{
    char root[32];

    snprintf(root, sizeof root, "/proc/%u/root", live_task_of(pid));
    return opener_open_folder(context->opener, root, "/tmp", tmp, err);
}

/* A server may change its user and its root after it has started. */
static void refresh(struct jit_process *process, const struct bundle_context *context,
                    struct error *err)
{
    struct owner owner;
    struct held_file tmp;

    if (!read_owner(process->owner.pid, &owner) || !open_tmp_of(owner.pid, context, &tmp, err))
        return;
    if (jit_process_is_alive(process)) {
        struct held_file earlier = process->tmp;

        process->owner = owner;
        process->tmp = tmp;
        tmp = earlier;
    }
    opener_close(context->opener, &tmp);
}

/*
 * For a process that ended before it was looked at: its user and /tmp were likely an
 * ancestor's, or else the recorder's.
 */
static bool stand_in(struct jit_process *process, const struct bundle_context *context,
                     const struct mapped *mapped)
{
    struct owner ancestor;
    struct error ignored;

    for (size_t i = 1; i <= FAMILY_SIZE; i++) {
        uint32_t pid = i < FAMILY_SIZE ? mapped->family[i] : (uint32_t)getpid();

        if (!pid || !read_owner(pid, &ancestor))
            continue;
        memcpy(process->owner.uids, ancestor.uids, sizeof ancestor.uids);
        /* In a pid namespace, there is no telling what its map is called. */
        if (ancestor.inner_pid != ancestor.pid ||
            open_tmp_of(ancestor.pid, context, &process->tmp, &ignored))
            return true;
    }
    return false;
}

struct jit_process *jit_process_new(const struct bundle_context *context,
                                    const struct notice *notice)
{
    uint32_t pid = notice->mapped.family[0];
    struct bundle_file about = {.pid = pid, .time_ns = notice->mapped.time_ns};
    struct process_stat stat = {0};
    struct error ignored;
    bool exists = proc_read_stat(pid, &stat);

    if (exists && !notice_is_about(notice, &stat))
        return NULL;

    struct jit_process *process = NEW(struct jit_process);

    *process = (struct jit_process){
        .owner = {pid, pid},
        .start_ticks = exists ? stat.start_ticks : UINT64_MAX,
        .born_ns = MAX(stat.started_ns, notice->born_ns) ?: notice->mapped.made_after_ns,
        .seen_ns = notice->mapped.time_ns,
        .group = outbox_new_id(context->outbox),
        .map.about = about,
        .dump.about = about,
    };
    exists = exists && read_owner(pid, &process->owner);
    refresh(process, context, &ignored);
    if (!process->tmp.generation && (!exists || !jit_process_is_alive(process)) &&
        !stand_in(process, context, &notice->mapped)) {
        free(process);
        return NULL;
    }
    process->map.about.kind = BUNDLE_PERF_MAP;
    process->map.about.path = string_printf("/tmp/perf-%u.map", process->owner.inner_pid);
    process->dump.about.kind = BUNDLE_JITDUMP;
    return process;
}

void jit_process_end(struct jit_process *process, const struct bundle_context *context)
{
    jit_file_end(&process->map, context);
    jit_file_end(&process->dump, context);
    opener_close(context->opener, &process->tmp);
    if (process->complaint)
        outbox_forget(context->outbox, process->group);
    jit_process_free(process);
}

void jit_process_free(struct jit_process *process)
{
    asker_end(&process->asker);
    free(process->map.about.path);
    free(process->dump_mapping.mapping.path);
    free(process->complaint);
    free(process);
}

bool jit_process_is_alive(const struct jit_process *process)
{
    struct process_stat stat;

    return proc_read_stat(process->owner.pid, &stat) && stat.start_ticks == process->start_ticks &&
           !stat.ended;
}

bool jit_process_has_jitdump(const struct jit_process *process)
{
    return process->dump_mapping.mapping.path && is_still_mapped(&process->dump_mapping);
}

static void complain(struct jit_process *process, const struct bundle_context *context,
                     struct jit_file *file, const struct error *err)
{
    if (err->code == ETIMEDOUT || err->code == ECHILD)
        process->next_look_ns = now_ns() + HANG_PAUSE_NS;
    if (err->code == ENOENT || same_string(err->cause, or_empty(process->complaint)))
        return;
    free(process->complaint);
    process->complaint = string_copy(err->cause);
    outbox_put_omission(context->outbox, process->group,
                        &(struct bundle_omission){file->about.path, (char *)err->cause});
}

static bool owner_made(const struct owner *owner, const struct file_status *file, struct error *err)
{
    if (file->links > 1)
        return fail(err, "it has %u hard links, so it may be any file", file->links);
    for (size_t i = 0; i < COUNT_OF(owner->uids); i++)
        if (file->owner == owner->uids[i])
            return true;
    return fail(err, "it belongs to user %u, and process %u to user %u", file->owner, owner->pid,
                owner->uids[1]);
}

static bool keep_if_own(const struct jit_process *process, const struct bundle_context *context,
                        struct jit_file *file, struct error *err)
{
    if (owner_made(&process->owner, &file->held.status, err))
        return true;
    opener_close(context->opener, &file->held);
    return false;
}

static bool open_dump(struct jit_process *process, const struct bundle_context *context,
                      struct error *err)
{
    return locate_mapped_file(context->opener, &process->dump_mapping, &process->dump.held, err) &&
           keep_if_own(process, context, &process->dump, err);
}

static bool follow_dump(struct jit_process *process, const struct bundle_context *context,
                        bool completely, struct error *err)
{
    struct jit_file *dump = &process->dump;
    uint64_t looked_ns = now_ns();

    if (opener_holds(context->opener, &dump->held) ? !opener_stat(context->opener, &dump->held, err)
                                                   : !open_dump(process, context, err))
        return false;
    /* The agent writes for as long as someone holds this lock. */
    if (process->asker.runtime)
        opener_share_lock(context->opener, &dump->held);
    return jit_file_follow(dump, context, looked_ns, completely, err);
}

static bool open_map(struct jit_process *process, const struct bundle_context *context,
                     struct error *err)
{
    struct jit_file *map = &process->map;

    refresh(process, context, err);
    if (!opener_holds(context->opener, &process->tmp))
        return err->code != ETIMEDOUT && fail_errno(err, ENOENT, "cannot open /tmp");
    if (!opener_open_in(context->opener, &process->tmp, path_base_name(map->about.path), &map->held,
                        err) ||
        !keep_if_own(process, context, map, err))
        return false;
    if (file_time_on_tape(map->held.status.modified_ns) + file_time_step_ns() < process->born_ns)
        return jit_file_skip(map, context, err);
    return true;
}

/* It is written anew each time, and an old one may name code that has since been moved. */
static bool copy_asked_map(struct jit_process *process, const struct bundle_context *context,
                           bool completely, struct error *err)
{
    int64_t modified_ns = process->map.held.status.modified_ns;
    uint64_t time_ns = file_time_on_tape(modified_ns) + file_time_step_ns();
    bool finished = completely || modified_ns == process->map_seen_ns;

    process->map_seen_ns = modified_ns;
    if (!finished || modified_ns == process->map_copied_ns || time_ns < process->seen_ns)
        return true;
    process->map_copied_ns = modified_ns;
    process->map.about.kind = process->runtime->marks.kind;
    process->map.about.time_ns = MAX(process->seen_ns, time_ns - file_time_step_ns());
    return jit_file_copy(&process->map, context, err);
}

static bool rewrites_map(const struct jit_process *process)
{
    return process->runtime && process->runtime->marks.kind == BUNDLE_JVM_MAP;
}

static bool follow_map(struct jit_process *process, const struct bundle_context *context,
                       bool completely, struct error *err)
{
    struct jit_file *map = &process->map;
    uint64_t looked_ns = now_ns();

    if (opener_holds(context->opener, &map->held) ? !opener_stat(context->opener, &map->held, err)
                                                  : !open_map(process, context, err)) {
        if (err->code == ENOENT)
            map->quiet_ns = looked_ns;
        return false;
    }
    if (rewrites_map(process) ? !copy_asked_map(process, context, completely, err)
                              : !jit_file_follow(map, context, looked_ns, completely, err))
        return false;
    /* It was deleted or replaced, so the next look is by name. */
    if (!map->held.status.links)
        opener_close(context->opener, &map->held);
    return true;
}

void jit_process_follow(struct jit_process *process, const struct bundle_context *context,
                        bool completely)
{
    uint64_t now = now_ns();
    struct error err = {0};

    if (process->next_look_ns > now + (completely ? LOOK_PAUSE_NS : 0))
        return;
    process->map.about.from_jvm = process->dump.about.from_jvm =
        process->asker.runtime && process->asker.runtime->marks.from_jvm;
    process->map.about.keeps_frame_pointer = process->dump.about.keeps_frame_pointer =
        process->asker.keeps_frame_pointer;
    if (asker_is_asking(&process->asker))
        return;
    if (process->dump_mapping.mapping.path && !follow_dump(process, context, completely, &err))
        complain(process, context, &process->dump, &err);
    err.code = 0;
    if (follow_map(process, context, completely, &err))
        return;
    if (!process->dump.about.id && now - process->seen_ns > EAGER_NS)
        process->next_look_ns = MAX(process->next_look_ns, now + LOOK_PAUSE_NS);
    complain(process, context, &process->map, &err);
}

void jit_process_see_jitdump(struct jit_process *process, const struct bundle_context *context,
                             const struct mapped *mapped)
{
    struct tape_mapping *known = &process->dump_mapping.mapping;
    struct error err = {0};

    if (known->path && mapping_identity(known) == mapping_identity(&mapped->mapping))
        return;
    if (known->path)
        follow_dump(process, context, true, &err);
    jit_file_end(&process->dump, context);
    free(known->path);
    process->dump_mapping = *mapped;
    process->dump.about.path = known->path = path_unmarked(mapped->mapping.path);
    process->next_look_ns = 0;
    if (!open_dump(process, context, &err))
        complain(process, context, &process->dump, &err);
}
