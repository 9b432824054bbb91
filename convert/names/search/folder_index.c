#include "convert/names/search/folder_index.h"

#include <dirent.h>

#include "convert/names/search/proof.h"
#include "format/support/text.h"

/* A folder may be a whole file system. Files beyond these limits are still found by name. */
enum { MAX_ENTRIES = 20000, MAX_DEPTH = 12 };

static void add_file(struct folder_index *index, const char *path)
{
    struct error ignored;
    struct elf_file *file = elf_file_open(path, &ignored);

    if (file && file->build_id.size)
        array_push(&index->files, (struct indexed_file){file->build_id, string_copy(path)});
    elf_file_close(file);
}

/* Symbolic links to folders are not followed. .build-id needs no index. */
static void add_folder(struct folder_index *index, const char *folder, unsigned depth,
                       size_t *entries_left)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = string_printf("%s/%s", folder, name);
        struct stat status;

        if (*entries_left && (*name != '.' || same_string(name, ".debug")) &&
            lstat(path, &status) == 0) {
            --*entries_left;
            if (!S_ISDIR(status.st_mode))
                add_file(index, path);
            else if (depth < MAX_DEPTH)
                add_folder(index, path, depth + 1, entries_left);
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
}

void folder_index_find(struct folder_index *index, const string_array *folders,
                       const struct build_id *build_id, string_array *paths)
{
    if (once_begin(&index->built)) {
        array_each (folder, folders)
            add_folder(index, *folder, 0, &(size_t){MAX_ENTRIES});
        once_end(&index->built);
    }
    array_each (file, &index->files)
        if (same_build_id(&file->build_id, build_id))
            array_push(paths, string_copy(file->path));
}

void folder_index_free(struct folder_index *index)
{
    array_each (file, &index->files)
        free(file->path);
    array_free(&index->files);
}
