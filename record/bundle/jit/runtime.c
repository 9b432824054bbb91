#include "record/bundle/jit/runtime.h"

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

static bool open_tmp_of(uint32_t pid, const struct desk *desk, struct held_file *tmp,
                        struct error *err)
{
    char root[32];

    snprintf(root, sizeof root, "/proc/%u/root", live_task_of(pid));
    return courier_open_folder(desk->courier, root, "/tmp", tmp, err);
}

/* A server may change its user and its root after it has started. */
static void refresh(struct runtime *runtime, const struct desk *desk, struct error *err)
{
    struct owner owner;
    struct held_file tmp;

    if (!read_owner(runtime->owner.pid, &owner) || !open_tmp_of(owner.pid, desk, &tmp, err))
        return;
    if (runtime_is_alive(runtime)) {
        struct held_file earlier = runtime->tmp;

        runtime->owner = owner;
        runtime->tmp = tmp;
        tmp = earlier;
    }
    courier_close(desk->courier, &tmp);
}

/*
 * For a process that ended before it was looked at: its user and /tmp were likely an
 * ancestor's, or else the recorder's.
 */
static bool stand_in(struct runtime *runtime, const struct desk *desk, const struct mapped *mapped)
{
    struct owner ancestor;
    struct error ignored;

    for (size_t i = 1; i <= FAMILY_SIZE; i++) {
        uint32_t pid = i < FAMILY_SIZE ? mapped->family[i] : (uint32_t)getpid();

        if (!pid || !read_owner(pid, &ancestor))
            continue;
        memcpy(runtime->owner.uids, ancestor.uids, sizeof ancestor.uids);
        /* In a pid namespace, there is no telling what its map is called. */
        if (ancestor.inner_pid != ancestor.pid ||
            open_tmp_of(ancestor.pid, desk, &runtime->tmp, &ignored))
            return true;
    }
    return false;
}

struct runtime *runtime_new(const struct desk *desk, const struct notice *notice)
{
    uint32_t pid = notice->mapped.family[0];
    struct bundle_file about = {.pid = pid, .time_ns = notice->mapped.time_ns};
    struct process_stat stat = {0};
    struct error ignored;
    bool exists = proc_read_stat(pid, &stat);

    if (exists && !notice_is_about(notice, &stat))
        return NULL;

    struct runtime *runtime = NEW(struct runtime);

    *runtime = (struct runtime){
        .owner = {pid, pid},
        .start_ticks = exists ? stat.start_ticks : UINT64_MAX,
        .born_ns = MAX(stat.started_ns, notice->born_ns) ?: notice->mapped.made_after_ns,
        .seen_ns = notice->mapped.time_ns,
        .group = outbox_new_id(desk->outbox),
        .map.about = about,
        .dump.about = about,
    };
    exists = exists && read_owner(pid, &runtime->owner);
    refresh(runtime, desk, &ignored);
    if (!runtime->tmp.generation && (!exists || !runtime_is_alive(runtime)) &&
        !stand_in(runtime, desk, &notice->mapped)) {
        free(runtime);
        return NULL;
    }
    runtime->map.about.kind = BUNDLE_PERF_MAP;
    runtime->map.about.path = string_printf("/tmp/perf-%u.map", runtime->owner.inner_pid);
    runtime->dump.about.kind = BUNDLE_JITDUMP;
    return runtime;
}

void runtime_end(struct runtime *runtime, const struct desk *desk)
{
    jit_file_end(&runtime->map, desk);
    jit_file_end(&runtime->dump, desk);
    courier_close(desk->courier, &runtime->tmp);
    if (runtime->complaint)
        outbox_forget(desk->outbox, runtime->group);
    runtime_free(runtime);
}

void runtime_free(struct runtime *runtime)
{
    jvm_free(&runtime->jvm);
    free(runtime->map.about.path);
    free(runtime->dump_mapping.mapping.path);
    free(runtime->complaint);
    free(runtime);
}

bool runtime_is_alive(const struct runtime *runtime)
{
    struct process_stat stat;

    return proc_read_stat(runtime->owner.pid, &stat) && stat.start_ticks == runtime->start_ticks &&
           !stat.ended;
}

bool runtime_has_jitdump(const struct runtime *runtime)
{
    return runtime->dump_mapping.mapping.path && is_still_mapped(&runtime->dump_mapping);
}

static void complain(struct runtime *runtime, const struct desk *desk, struct jit_file *file,
                     const struct error *err)
{
    if (err->code == ETIMEDOUT)
        runtime->next_look_ns = now_ns() + HANG_PAUSE_NS;
    if (err->code == ENOENT || same_string(err->cause, or_empty(runtime->complaint)))
        return;
    free(runtime->complaint);
    runtime->complaint = string_copy(err->cause);
    outbox_put_omission(desk->outbox, runtime->group,
                        &(struct bundle_omission){file->about.path, (char *)err->cause});
}

static bool keep_if_own(const struct runtime *runtime, const struct desk *desk,
                        struct jit_file *file, struct error *err)
{
    if (owner_made(&runtime->owner, &file->held.status, err))
        return true;
    courier_close(desk->courier, &file->held);
    return false;
}

static bool open_dump(struct runtime *runtime, const struct desk *desk, struct error *err)
{
    return locate_mapped_file(desk->courier, &runtime->dump_mapping, has_inode_of_mapping,
                              &runtime->dump_mapping.mapping, &runtime->dump.held, err) &&
           keep_if_own(runtime, desk, &runtime->dump, err);
}

static bool follow_dump(struct runtime *runtime, const struct desk *desk, bool completely,
                        struct error *err)
{
    struct jit_file *dump = &runtime->dump;

    if (courier_holds(desk->courier, &dump->held) ? !courier_stat(desk->courier, &dump->held, err)
                                                  : !open_dump(runtime, desk, err))
        return false;
    /* The agent writes for as long as someone holds this lock. */
    if (runtime->is_jvm)
        courier_share_lock(desk->courier, &dump->held);
    return jit_file_follow(dump, desk, completely, err);
}

static bool open_map(struct runtime *runtime, const struct desk *desk, struct error *err)
{
    struct jit_file *map = &runtime->map;

    refresh(runtime, desk, err);
    if (!courier_holds(desk->courier, &runtime->tmp))
        return err->code != ETIMEDOUT && fail_errno(err, ENOENT, "cannot open /tmp");
    if (!courier_open_in(desk->courier, &runtime->tmp, path_base_name(map->about.path), &map->held,
                         err) ||
        !keep_if_own(runtime, desk, map, err))
        return false;
    if (file_time_on_tape(map->held.status.modified_ns) + file_time_step_ns() < runtime->born_ns)
        return jit_file_skip(map, desk, err);
    return true;
}

/* A JVM writes its map anew each time, and an old one may name code that has since been moved. */
static bool copy_jvm_map(struct runtime *runtime, const struct desk *desk, bool completely,
                         struct error *err)
{
    int64_t modified_ns = runtime->map.held.status.modified_ns;
    uint64_t time_ns = file_time_on_tape(modified_ns) + file_time_step_ns();
    bool finished = completely || modified_ns == runtime->map_seen_ns;

    runtime->map_seen_ns = modified_ns;
    if (!finished || modified_ns == runtime->map_copied_ns || time_ns < runtime->seen_ns)
        return true;
    runtime->map_copied_ns = modified_ns;
    runtime->map.about.kind = BUNDLE_JVM_MAP;
    runtime->map.about.time_ns = MAX(runtime->seen_ns, time_ns - file_time_step_ns());
    return jit_file_copy(&runtime->map, desk, err);
}

static bool follow_map(struct runtime *runtime, const struct desk *desk, bool completely,
                       struct error *err)
{
    struct jit_file *map = &runtime->map;

    if (courier_holds(desk->courier, &map->held) ? !courier_stat(desk->courier, &map->held, err)
                                                 : !open_map(runtime, desk, err))
        return false;
    if (runtime->is_jvm ? !copy_jvm_map(runtime, desk, completely, err)
                        : !jit_file_follow(map, desk, completely, err))
        return false;
    /* It was deleted or replaced, so the next look is by name. */
    if (!map->held.status.links)
        courier_close(desk->courier, &map->held);
    return true;
}

void runtime_follow(struct runtime *runtime, const struct desk *desk, bool completely)
{
    uint64_t now = now_ns();
    struct error err = {0};

    if (runtime->next_look_ns > now + (completely ? LOOK_PAUSE_NS : 0))
        return;
    runtime->map.about.from_jvm = runtime->dump.about.from_jvm = runtime->is_jvm;
    runtime->map.about.keeps_frame_pointer = runtime->dump.about.keeps_frame_pointer =
        runtime->jvm.keeps_frame_pointer;
    if (jvm_is_being_asked(&runtime->jvm))
        return;
    if (runtime->dump_mapping.mapping.path && !follow_dump(runtime, desk, completely, &err))
        complain(runtime, desk, &runtime->dump, &err);
    err.code = 0;
    if (follow_map(runtime, desk, completely, &err))
        return;
    if (!runtime->dump.about.id && now - runtime->seen_ns > EAGER_NS)
        runtime->next_look_ns = MAX(runtime->next_look_ns, now + LOOK_PAUSE_NS);
    complain(runtime, desk, &runtime->map, &err);
}

void runtime_see_jitdump(struct runtime *runtime, const struct desk *desk,
                         const struct mapped *mapped)
{
    struct tape_mapping *known = &runtime->dump_mapping.mapping;
    struct error err = {0};

    if (known->path && mapping_identity(known) == mapping_identity(&mapped->mapping))
        return;
    if (known->path)
        follow_dump(runtime, desk, true, &err);
    jit_file_end(&runtime->dump, desk);
    free(known->path);
    runtime->dump_mapping = *mapped;
    runtime->dump.about.path = known->path = mapping_plain_path(&mapped->mapping);
    runtime->next_look_ns = 0;
    if (!open_dump(runtime, desk, &err))
        complain(runtime, desk, &runtime->dump, &err);
}
