/* The output that the user named: checked before the run, and touched only once it has started. */
#pragma once

#include "format/support/file.h"
#include "record/output/syncer.h"
#include "record/output/writer.h"

struct destination {
    char *path;      /* as given, or the default */
    char *stem_path; /* what dated files are named after */
    bool is_stream;
    uint64_t existing_bytes; /* under --append */

    struct output_file fresh;
    int append_fd;
    string_array created_folders; /* removed again if they stay empty */
};

/* Also checks that the settings go together. Needs destination_close() even after a failure. */
bool destination_open(struct destination *destination, const struct output_settings *settings,
                      struct error *err);
/* Makes way for the tape. Returns a descriptor for the caller to close, or -1. */
int destination_take(struct destination *destination, struct error *err);
void destination_close(struct destination *destination);

/* "standard output", or the path. */
const char *destination_name(const struct destination *destination);

/* A new file survives a power cut only once its folder is synced too. */
void sync_folder_of(const char *path, struct syncer *syncer);
