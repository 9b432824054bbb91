/* One file on its way into the bundle, in steps that each take the bundler a few milliseconds. */
#pragma once

#include "record/bundle/context/context.h"
#include "record/bundle/opener/locate.h"

struct copy {
    struct mapped mapped; /* of the binary. The copy owns its path */
    struct held_file file;
    /* The file's `id` and `kind` are set from the start. A debug file has a `binary` too. */
    struct bundle_file about;
    struct bundle_sighting sighting; /* which every chunk repeats, if it has a `file` */
    uint32_t group;

    /* A debug file or a dwz file is known by these, and is the first candidate that fits them. */
    struct build_id wanted_id;
    uint32_t wanted_checksum; /* counts only without a build id */
    string_array candidates;  /* from the last to the first */
    bool is_shared;

    bool is_identified, has_names_done, has_written;
    struct elf_facts facts;
    uint32_t generation; /* of the bundler that has the file open; 0 if none has */
    bool needs_identifying, has_lost_bundler;
};

enum copy_progress {
    COPY_GOES_ON,
    COPY_IDENTIFIED, /* given once, before anything is written: `facts` are known */
    COPY_DONE,       /* also if no candidate fits */
    COPY_FAILED,
};

/* Of a mapped file. Takes `*file`, and leaves it closed. */
struct copy copy_of_binary(uint32_t id, const struct mapped *mapped, struct held_file *file);
/* Each is false if the identified `asker` wants no such file. */
bool copy_of_debug_file(const struct copy *asker, const struct bundle_context *context,
                        struct copy *copy);
bool copy_of_shared_file(const struct copy *asker, const struct bundle_context *context,
                         struct copy *copy);

enum copy_progress copy_step(struct copy *copy, const struct bundle_context *context,
                             struct error *err);
void copy_end(struct copy *copy, const struct bundle_context *context);
