/* Binaries: finding the very file that was recorded, and the names and tables in it. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/cache/cache.h"
#include "convert/names/search/places.h"
#include "convert/names/symbols/code_name.h"
#include "convert/runtime/interface/runtime.h"
#include "format/support/console.h"

struct image_store;
struct image;

/* Call it while no other thread runs. The arguments outlive the store. */
struct image_store *image_store_new(const struct image_search *search,
                                    const struct console *console);
void image_store_free(struct image_store *store);

/*
 * The image behind a mapping of a file or of "[vdso]" that existed at `time_ns`; never NULL.
 * Mappings of one binary give one image. It opens no file, and is called from one thread, before
 * any of the functions below. The header, the bundle and the mapping's path outlive the store.
 * `*elf_offset` is where the binary starts in the mapped file, which may be an archive.
 */
struct image *image_store_find(struct image_store *store, const struct tape_header *header,
                               const struct bundle *bundle, const struct tape_mapping *mapping,
                               uint64_t time_ns, uint64_t *elf_offset);

/*
 * Any thread may call these. The first call loads the image, and warns of a wrong or damaged file.
 */

/* The address that objdump shows for a file offset; the offset itself without the file. */
uint64_t image_address_of(struct image *image, uint64_t file_offset);
/* The address of code that lies `distance` above the file's first byte in memory. False if none
 * does. */
bool image_address_of_copy(struct image *image, uint64_t distance, uint64_t *address);
/* NAMED if the recorded file was found and is ELF; else why not. */
enum unnamed_cause image_state(struct image *image);
/* EM_*, or 0 without the file. */
uint32_t image_machine(struct image *image);
struct build_id image_build_id(struct image *image);

struct image_section {
    struct bytes bytes; /* uncompressed; empty if there is none. They last as long as the store */
    uint64_t address;
};

/* From the binary, or else from its debug file. Finds .eh_frame without section headers too. */
struct image_section image_section(struct image *image, const char *name);
/* The `size` bytes of code at `address`, or none. They last as long as the store. */
struct bytes image_code(struct image *image, uint64_t address, uint64_t size);
uint64_t image_entry_point(struct image *image);

struct image_symbol {
    const char *name; /* as in the file */
    uint64_t start, size;
};

/* The function that holds `address`, without reading DWARF. */
bool image_symbol_at(struct image *image, uint64_t address, struct image_symbol *symbol);

/* The tables that a language's runtime keeps in the binary, if any. */
struct runtime_binary image_runtime(struct image *image);

/* For what is derived from the image. Keep nothing under it unless the image is still sound. */
struct cache_key image_cache_key(struct image *image);
bool image_is_sound(struct image *image);

/* How to get the names that the image lacks, as a sentence. The caller frees it. */
char *image_advice(struct image *image);
