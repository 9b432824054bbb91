#include "record/output/dated_files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "record/output/in_use.h"

#define ENDING ".zst"
#define UNFINISHED ".part"
#define DIGITS_3 "[0-9][0-9][0-9]"
#define STAMP_PATTERN DIGITS_3 DIGITS_3 "[0-9][0-9]T" DIGITS_3 DIGITS_3 "Z"

enum { MAX_FILES_A_SECOND = 1000 };

struct dated_files {
    char *folder;
    char *prefix; /* FOLDER/STEM-HOST- */
    char *pattern;
    uint64_t max_files, max_bytes;

    char *newest;         /* its name in the folder */
    time_t newest_time_s; /* files of one second are numbered, so that names sort by age */
    unsigned newest_number;
    bool counted; /* the older files, since the newest was created */
    uint64_t older_bytes;
    /* The clock may be set back, so this run knows its own files by their order. From 1. */
    struct id_map order_by_name;
    uint32_t created_count;
};

struct old_file {
    char *name;
    uint64_t bytes;
    uint32_t order; /* 0 if an earlier run left it */
};

typedef ARRAY(struct old_file) old_file_array;

struct dated_files *dated_files_new(const char *path, uint64_t max_files, uint64_t max_bytes)
{
    struct dated_files *files = NEW(struct dated_files);
    size_t folder_length = (size_t)(path_base_name(path) - path);
    size_t stem_length = strlen(path) - (ends_with(path, ENDING) ? strlen(ENDING) : 0);
    struct utsname host = {0};

    uname(&host);
    for (char *letter = host.nodename; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && *letter != '-' && *letter != '.')
            *letter = '_';
    files->folder = folder_length ? string_copy_n(path, folder_length) : string_copy(".");
    files->prefix = string_printf("%.*s-%s-", (int)stem_length, path, host.nodename);
    files->pattern = string_printf("%s*" ENDING, files->prefix);
    files->max_files = max_files ? max_files : UINT64_MAX;
    files->max_bytes = max_bytes ? max_bytes : UINT64_MAX;
    return files;
}

void dated_files_free(struct dated_files *files)
{
    if (!files)
        return;
    free(files->folder);
    free(files->prefix);
    free(files->pattern);
    free(files->newest);
    id_map_free(&files->order_by_name);
    free(files);
}

const char *dated_files_prefix(const struct dated_files *files)
{
    return files->prefix;
}

const char *dated_files_pattern(const struct dated_files *files)
{
    return files->pattern;
}

static char *next_path(struct dated_files *files)
{
    time_t time_s = (time_t)(clock_ns(CLOCK_REALTIME) / NS_PER_S);
    struct tm utc;
    char stamp[32];

    files->newest_number = time_s == files->newest_time_s ? files->newest_number + 1 : 0;
    files->newest_time_s = time_s;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&time_s, &utc));
    if (!files->newest_number)
        return string_printf("%s%s" ENDING, files->prefix, stamp);
    return string_printf("%s%s_%03u" ENDING, files->prefix, stamp, files->newest_number);
}

static int create_new(const char *path, bool unfinished)
{
    struct stat status;

    if (lstat(path, &status) == 0) {
        errno = EEXIST;
        return -1;
    }

    char *name = string_printf("%s%s", path, unfinished ? UNFINISHED : "");
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    free(name);
    return fd;
}

static bool is_bounded(const struct dated_files *files)
{
    return files->max_files != UINT64_MAX || files->max_bytes != UINT64_MAX;
}

static uint64_t hash_name(const char *name)
{
    return hash_bytes(string_bytes(name));
}

int dated_files_create(struct dated_files *files, bool unfinished, char **path, struct error *err)
{
    for (;;) {
        char *candidate = next_path(files);
        int fd = create_new(candidate, unfinished);

        if (fd >= 0) {
            give_to_sudo_user(fd);
            tape_mark_in_use(fd);
            free(files->newest);
            files->newest = string_copy(path_base_name(candidate));
            files->counted = false;
            if (is_bounded(files))
                id_map_set(&files->order_by_name, hash_name(files->newest), 0,
                           ++files->created_count);
            *path = candidate;
            return fd;
        }
        error_set(err, errno, false, "cannot create %s", candidate);
        free(candidate);
        if (err->code != EEXIST || files->newest_number >= MAX_FILES_A_SECOND)
            return -1;
    }
}

bool dated_files_publish(const char *path, struct error *err)
{
    char *name = string_printf("%s" UNFINISHED, path);
    bool ok = rename(name, path) == 0 || fail_errno(err, errno, "cannot rename %s", name);

    free(name);
    return ok;
}

static bool is_older_file(const struct dated_files *files, const char *name)
{
    const char *prefix = path_base_name(files->prefix);

    if (!starts_with(name, prefix) || same_string(name, files->newest))
        return false;
    name += strlen(prefix);
    return fnmatch(STAMP_PATTERN ENDING, name, 0) == 0 ||
           fnmatch(STAMP_PATTERN "_" DIGITS_3 ENDING, name, 0) == 0;
}

static int compare_age(const void *left, const void *right)
{
    const struct old_file *a = left, *b = right;

    return COMPARE(a->order, b->order) ?: strcmp(a->name, b->name);
}

static void list_older_files(struct dated_files *files, DIR *folder, old_file_array *older)
{
    struct stat status;

    files->older_bytes = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_older_file(files, entry->d_name) ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        array_push(older, (struct old_file){
                              string_copy(entry->d_name), (uint64_t)status.st_size,
                              id_map_get(&files->order_by_name, hash_name(entry->d_name), 0)});
        files->older_bytes += (uint64_t)status.st_size;
    }
    array_sort(older, compare_age);
    files->counted = true;
}

bool dated_files_make_room(struct dated_files *files, uint64_t bytes, struct error *err)
{
    if (!is_bounded(files))
        return true;
    if (files->counted && (!files->older_bytes || files->older_bytes + bytes <= files->max_bytes))
        return true;

    DIR *folder = opendir(files->folder);
    old_file_array older = {0};
    bool ok = true;

    if (!folder)
        return fail_errno(err, errno, "cannot look for old files in %s", files->folder);
    list_older_files(files, folder, &older);

    size_t count = older.count + 1;

    array_each (file, &older) {
        if (ok && (count > files->max_files || files->older_bytes + bytes > files->max_bytes) &&
            (file->order || !tape_is_in_use(dirfd(folder), file->name))) {
            id_map_remove(&files->order_by_name, hash_name(file->name), 0);
            ok = unlinkat(dirfd(folder), file->name, 0) == 0 || errno == ENOENT ||
                 fail_errno(err, errno, "cannot delete the old file %s", file->name);
            files->older_bytes -= file->bytes;
            count--;
        }
        free(file->name);
    }
    array_free(&older);
    closedir(folder);
    return ok;
}
