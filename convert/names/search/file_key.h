/* The keys under which what is derived from ELF files is cached. */
#pragma once

#include "convert/cache/cache.h"
#include "convert/names/search/image_files.h"

/*
 * A file from a tape counts by all its bytes, since a tape can claim any build id. A file on disk
 * counts by its inode, size and times. `file` may be NULL. A damaged file gives a zeroed key.
 */
struct cache_key cache_key_with_file(struct cache_key key, const struct elf_file *file);

/* Of all the files that were found for the binary, so a debug file that comes later changes it. */
struct cache_key image_files_key(struct image_files *files);
/* False if a file has shown damage, which a cached answer would not warn of. */
bool image_files_are_sound(struct image_files *files);
