/* What the files of this folder know of an image and its store. */
#pragma once

#include "convert/cache/memo.h"
#include "convert/names/image.h"
#include "convert/names/image_symbols.h"

struct image {
    struct image_files files;
    struct once symbols_loaded;
    struct image_symbols symbols;
    /* What its describers share. */
    struct once debug_source_opened;
    struct debug_source *debug_source;
    struct memo names, runs;
};

struct image_store {
    struct image_context context;
    struct interner identities;
    ARRAY(struct image *) images; /* in the order of `identities` */
};

/* An image that is in no store. The caller completes `files` before its first use. */
struct image *image_new(struct image_context *context, const struct tape_header *header);
void image_free(struct image *image);

const struct image_symbols *image_symbols_of(struct image *image);
