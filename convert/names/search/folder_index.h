/* The ELF files below some folders, by build id, so that their names do not matter. */
#pragma once

#include "format/support/once.h"
#include "format/wire.h"

struct indexed_file {
    struct build_id build_id;
    char *path;
};

/* A zeroed index has read nothing. Threads may share it. */
struct folder_index {
    struct once built;
    ARRAY(struct indexed_file) files;
};

/* Appends copies of the paths with that id. The first call reads `folders`, up to a limit. */
void folder_index_find(struct folder_index *index, const string_array *folders,
                       const struct build_id *build_id, string_array *paths);
void folder_index_free(struct folder_index *index);
