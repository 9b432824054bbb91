#include "record/bundle/opener/locate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/hash.h"
#include "format/support/text.h"
#include "record/target/proc.h"

enum { LINK_BYTES = 64 + NAME_MAX, MAX_DESCRIPTORS_SEEN = 4096, MAX_DESCRIPTORS_TRIED = 64 };

struct search {
    struct opener *opener;
    const struct mapped *mapped;
    bool takes_any_inode;
    struct held_file *file;
    struct error *err; /* of the last try that tells something */
    bool found, hung;
};

uint64_t mapping_identity(const struct tape_mapping *mapping)
{
    return hash_pair(mapping->inode, (uint64_t)mapping->major << 32 | mapping->minor);
}

static bool has_inode_of(const struct tape_mapping *mapping, const struct held_file *candidate,
                         struct error *err)
{
    const struct file_status *status = &candidate->status;
    /* An overlay may put the number of a layer in the top bits, for stat() only. */
    uint64_t mask = status->on_overlay ? UINT64_MAX >> 16 : UINT64_MAX;
    bool same_device = status->major == mapping->major && status->minor == mapping->minor;

    if (((status->inode ^ mapping->inode) & mask) == 0 && (same_device || status->device_differs))
        return true;
    return fail(err, "another file has taken its place");
}

static bool is_over(const struct search *search)
{
    return search->found || search->hung;
}

/* With a NULL root, `path` is a link in /proc. */
static void try_path(struct search *search, const char *root, const char *path)
{
    struct error err = {0};

    if (is_over(search))
        return;
    if (root ? opener_open(search->opener, root, path, search->file, &err)
             : opener_open_proc_link(search->opener, path, search->file, &err)) {
        search->found =
            search->takes_any_inode || has_inode_of(&search->mapped->mapping, search->file, &err);
        if (search->found)
            return;
        opener_close(search->opener, search->file);
    }
    search->hung = err.code == ETIMEDOUT;
    if (search->hung || (err.code != ENOENT && (root || err.code != EPERM)))
        *search->err = err;
}

static bool read_link(int dir_fd, const char *link, char target[PATH_MAX])
{
    ssize_t length = readlinkat(dir_fd, link, target, PATH_MAX - 1);

    target[MAX(length, 0)] = '\0';
    return length > 0;
}

uint32_t live_task_of(uint32_t pid)
{
    char link[LINK_BYTES], target[PATH_MAX];
    u32_array tids = {0};

    snprintf(link, sizeof link, "/proc/%u/root", pid);
    if (!read_link(AT_FDCWD, link, target))
        proc_list_threads(pid, &tids);

    uint32_t task = tids.count > 1 ? tids.items[1] : pid;

    array_free(&tids);
    return task;
}

static void try_roots(struct search *search, const char *path)
{
    char root[LINK_BYTES], prefix[PATH_MAX];

    for (size_t i = 0; i < FAMILY_SIZE && search->mapped->family[i] && !is_over(search); i++) {
        snprintf(root, sizeof root, "/proc/%u/root", live_task_of(search->mapped->family[i]));
        if (!read_link(AT_FDCWD, root, prefix))
            continue;
        try_path(search, root, path);
        /* After a chroot, /proc spells paths from outside it. */
        if (prefix[1] && starts_with(path, prefix) && path[strlen(prefix)] == '/')
            try_path(search, root, path + strlen(prefix));
        break;
    }
    try_path(search, "/", path);
}

/* Since it was reported, the mapping may have been split, or merged with its neighbour. */
static bool find_map_link(uint32_t task, const struct tape_mapping *mapping, char link[LINK_BYTES])
{
    uint64_t start = mapping->start, end = start + mapping->size;
    size_t length = (size_t)snprintf(link, LINK_BYTES, "/proc/%u/map_files/", task);
    struct stat status;

    snprintf(link + length, LINK_BYTES - length, "%" PRIx64 "-%" PRIx64, start, end);
    if (lstat(link, &status) == 0)
        return true;
    link[length] = '\0';

    DIR *folder = opendir(link);
    bool found = false;

    for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        char *dash;
        uint64_t from = strtoull(entry->d_name, &dash, 16);

        found = *dash == '-' && from <= start && start < strtoull(dash + 1, NULL, 16);
        if (found)
            snprintf(link + length, LINK_BYTES - length, "%s", entry->d_name);
    }
    if (folder)
        closedir(folder);
    return found;
}

bool is_still_mapped(const struct mapped *mapped)
{
    char link[LINK_BYTES];

    return find_map_link(live_task_of(mapped->family[0]), &mapped->mapping, link);
}

static bool leads_to(const char *link, const char *path)
{
    char target[PATH_MAX];

    return read_link(AT_FDCWD, link, target) && starts_with(target, path) &&
           (!target[strlen(path)] || path_unmarked_length(target) == strlen(path));
}

/* The kernel lets nobody write to a program that is running. */
static bool is_running_program(const struct mapped *mapped)
{
    char link[LINK_BYTES], *path = path_unmarked(mapped->mapping.path);

    snprintf(link, sizeof link, "/proc/%u/exe", live_task_of(mapped->family[0]));

    bool running = leads_to(link, path);

    free(path);
    return running;
}

/* Where an overlay does not tell a file's birth, the file is new if it changed. */
static int64_t birth_ns(const struct file_status *status)
{
    return status->on_overlay && !status->created_ns ? status->changed_ns : status->created_ns;
}

/* A process's start is known only to a tick, so a file that it makes at once can seem older. */
static bool was_filled_at_birth(const struct mapped *mapped, const struct file_status *status)
{
    return starts_with(mapped->mapping.path, "/memfd:") ||
           (!status->on_overlay && status->created_ns &&
            status->modified_ns <= status->created_ns + (int64_t)PROC_TICK_NS);
}

/*
 * A snapshot does not tell when a mapping was made. A file that is new since the process started
 * was presumably written first and mapped then; but an overlay also makes a new file, with the old
 * inode number, when a lower layer's is written to.
 */
static bool may_predate_content(const struct mapped *mapped, const struct file_status *status)
{
    uint64_t started_ns = mapped->made_after_ns + PROC_TICK_NS;
    bool is_new = file_time_on_tape(birth_ns(status)) > started_ns;

    if (!is_from_snapshot(mapped) || was_filled_at_birth(mapped, status))
        return false;
    if (is_new ? !status->on_overlay : file_time_on_tape(status->modified_ns) <= started_ns)
        return false;
    return !is_running_program(mapped);
}

bool inode_content_since(const struct mapped *mapped, const struct file_status *status,
                         uint64_t *since_ns, struct error *err)
{
    uint64_t changed_ns = file_time_on_tape(status->changed_ns);
    uint64_t written_ns = MIN(file_time_on_tape(status->modified_ns), changed_ns);

    if (may_predate_content(mapped, status)) {
        error_set(err, 0, false, "it was written to after process %u had started",
                  mapped->family[0]);
        err->code = ESTALE;
        return false;
    }
    *since_ns = changed_ns ? changed_ns + file_time_step_ns() : 0;
    /* Deleting and renaming count as changes, but an inode in use is not given out again. */
    if (*since_ns > mapped->time_ns && written_ns <= mapped->time_ns &&
        (!status->links || is_still_mapped(mapped)))
        *since_ns = mapped->time_ns;
    return *since_ns <= mapped->time_ns || fail(err, "it was overwritten before it could be read");
}

/* Following map_files takes a capability. A memfd or a deleted file may also still be open. */
static void try_descriptors(struct search *search, uint32_t pid, const char *path)
{
    char link[LINK_BYTES];
    unsigned seen = 0, tried = 0;

    snprintf(link, sizeof link, "/proc/%u/fd", pid);

    DIR *folder = pid && !is_over(search) ? opendir(link) : NULL;

    if (!folder)
        return;
    for (struct dirent *entry; !is_over(search) && seen++ < MAX_DESCRIPTORS_SEEN &&
                               tried < MAX_DESCRIPTORS_TRIED && (entry = readdir(folder));) {
        snprintf(link, sizeof link, "/proc/%u/fd/%s", pid, entry->d_name);
        if (leads_to(link, path)) {
            try_path(search, NULL, link);
            tried++;
        }
    }
    closedir(folder);
}

bool locate_by_path(struct opener *opener, const struct mapped *mapped, const char *path,
                    struct held_file *file, struct error *err)
{
    struct search search = {opener, mapped, true, file, err};

    error_set(err, 0, false, "it does not exist");
    try_roots(&search, path);
    return search.found;
}

bool locate_mapped_file(struct opener *opener, const struct mapped *mapped, struct held_file *file,
                        struct error *err)
{
    struct search search = {opener, mapped, false, file, err};
    char *path = path_unmarked(mapped->mapping.path);
    uint32_t task = live_task_of(mapped->family[0]);
    char link[LINK_BYTES];

    error_set(err, 0, false, "it was gone before it could be read");
    if (find_map_link(task, &mapped->mapping, link))
        try_path(&search, NULL, link);
    snprintf(link, sizeof link, "/proc/%u/exe", task);
    if (!is_over(&search) && leads_to(link, path))
        try_path(&search, NULL, link);
    try_roots(&search, path);
    /* A file's own name may end like the kernel's mark. */
    if (path_marked_deleted(mapped->mapping.path))
        try_roots(&search, mapped->mapping.path);
    try_descriptors(&search, task, path);
    try_descriptors(&search, mapped->family[1], path);
    free(path);
    return search.found;
}
