/* What the files of this folder know of an image and its store. */
#pragma once

#include "convert/names/dwarf/debug_info.h"
#include "convert/names/image.h"
#include "convert/names/image_symbols.h"

struct image {
    struct image_files files;
    struct once symbols_loaded;
    struct image_symbols symbols;
    /* These belong to the thread that describes the image. */
    struct name_cache names;
    bool debug_info_opened;
    struct debug_info *debug_info;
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
