#include "format/tape_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "format/support/options.h"
#include "format/support/text.h"

#define DIGITS_3 "[0-9][0-9][0-9]"
#define DATED_PATTERN "*-" DIGITS_3 DIGITS_3 "[0-9][0-9]T" DIGITS_3 DIGITS_3 "Z*"

static void add_file(struct tape_listing *listing, const char *path, bool is_below)
{
    const char *name = path_base_name(path);
    bool is_tape = ends_with(name, ".zst") || ends_with(name, ".zst.gz");
    bool is_dated = is_tape && fnmatch(DATED_PATTERN, name, 0) == 0;

    listing->has_dated_tapes |= is_dated;
    if (is_below && !is_dated)
        return;
    listing->has_profiles |= ends_with(name, ".profile");
    listing->has_default_tape |= same_string(name, "data.zst");
    if (is_tape)
        array_push(&listing->paths, string_copy(path));
}

/* The folders in it go to `folders`, unless that is NULL. */
static bool list_one(const char *folder, bool is_below, struct tape_listing *listing,
                     string_array *folders, struct error *err)
{
    DIR *entries = opendir(folder);
    struct stat status;

    if (!entries)
        return fail_errno(err, errno, "cannot read the folder %s", folder);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *path = session_path(same_string(folder, ".") ? NULL : folder, entry->d_name);

        /* Programs that copy files give them hidden names until they are whole. */
        if (entry->d_name[0] != '.' && stat(path, &status) == 0) {
            if (S_ISREG(status.st_mode))
                add_file(listing, path, is_below);
            else if (S_ISDIR(status.st_mode) && folders &&
                     !same_string(entry->d_name, "lost+found"))
                array_push(folders, string_copy(path));
        }
        free(path);
    }
    closedir(entries);
    return true;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

bool tape_folder_list(const char *folder, bool deep, struct tape_listing *listing,
                      struct error *err)
{
    string_array folders = {0};
    bool ok = list_one(folder, false, listing, &folders, err);

    deep &= !listing->has_dated_tapes && !listing->has_profiles && !listing->has_default_tape;
    array_each (below, &folders)
        ok = ok && (!deep || list_one(*below, true, listing, NULL, err));
    string_array_free(&folders);
    array_sort(&listing->paths, compare_paths);
    return ok;
}
