#include "record/bundler/elf_copy.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "format/content_hash.h"
#include "format/elf/code_hash.h"
#include "format/elf/links.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "record/bundler/find_elf.h"
#include "record/bundler/reduce.h"

#define MAX_WHOLE_BYTES (4 * GIB)
#define HASH_STEP_BYTES (16 * MIB)
#define CHUNK_BYTES (512 * KIB)
#define SMALL_FILE_BYTES (32 * KIB)

struct elf_copy {
    int fd;
    struct bytes mapping;
    uint64_t modified_ns;
    struct elf_file *elf;
    enum reduction_level level;
    struct reduction *reduction;
    struct elf_facts facts;
    uint64_t code_hash;

    /* What has yet to be hashed, from the last to the first. */
    byte_ranges unhashed;
    struct content_hasher hasher;
    bool hashes_content; /* all of it and nothing else, for want of a build id */
    bool takes_checksum;
    bool has_begun;
};

/* The C library's fstat() makes a call that could also ask about any path. */
static bool is_unchanged(const struct elf_copy *copy, struct error *err)
{
    struct stat now;

    if (syscall(SYS_fstat, copy->fd, &now) != 0)
        return fail_errno(err, errno, "cannot read it");
    return ((uint64_t)now.st_size == copy->mapping.size &&
            (uint64_t)MAX(now.st_mtim.tv_sec, 0) * NS_PER_S + (uint64_t)now.st_mtim.tv_nsec ==
                copy->modified_ns) ||
           fail(err, "it was overwritten before it could be read");
}

/* Pages that were read count as this process's memory until it lets go of them. */
static void release_pages(const struct elf_copy *copy)
{
    madvise((void *)copy->mapping.data, copy->mapping.size, MADV_DONTNEED);
}

static char *base_name_or_none(const char *path)
{
    const char *name = path_base_name(path);

    return string_copy(strlen(name) <= NAME_MAX ? name : "");
}

static void read_facts(struct elf_copy *copy, enum bundle_level level)
{
    const struct elf_file *elf = copy->elf;
    struct elf_facts *facts = &copy->facts;
    struct debug_link link = elf_debug_link(elf);
    struct shared_link shared =
        level == BUNDLE_LEVEL_FULL ? elf_alt_link(elf) : (struct shared_link){""};
    bool has_symbols = elf_file_section_of_type(elf, SHT_SYMTAB);
    bool has_dwarf = elf_file_section_named(elf, ".debug_info");

    facts->build_id = elf->build_id;
    facts->size = facts->offset ? elf->bytes.size : 0;
    facts->has_names = has_symbols || has_dwarf || elf_file_section_named(elf, ".debug_str");
    facts->needs_debug_file =
        level != BUNDLE_LEVEL_NONE && !(level == BUNDLE_LEVEL_FULL ? has_dwarf : has_symbols);
    facts->debug_name = base_name_or_none(link.name);
    facts->debug_checksum = link.checksum;
    facts->shared_name = base_name_or_none(shared.path);
    facts->shared_id = shared.id;
}

static enum reduction_level choose_level(const struct elf_file *elf, enum bundle_level level)
{
    if (level == BUNDLE_LEVEL_NONE)
        return KEEP_LAYOUT;
    if (!reduction_is_possible(elf))
        return KEEP_ALL;
    return level == BUNDLE_LEVEL_FULL && elf->bytes.size <= MAX_WHOLE_BYTES ? KEEP_ALL
                                                                            : KEEP_TABLES;
}

/* A build id does not prove equal bytes, so the digest covers all that the copy is made from. */
static bool plan(struct elf_copy *copy, const struct bundler_request *request, struct error *err)
{
    const struct elf_file *elf = copy->elf;

    copy->level =
        choose_level(elf, request->is_vdso && request->level ? BUNDLE_LEVEL_FULL : request->level);
    copy->hashes_content = !elf->build_id.size;
    copy->takes_checksum = copy->hashes_content && request->is_debug_file;
    if (copy->level == KEEP_LAYOUT && copy->hashes_content)
        return true;
    if ((copy->level == KEEP_ALL || copy->hashes_content) && elf->bytes.size > MAX_WHOLE_BYTES)
        return fail(err, "all its %s would have to be read, and the limit is %s",
                    format_size(elf->bytes.size).text, format_size(MAX_WHOLE_BYTES).text);
    copy->reduction = reduction_new(elf, copy->level, err);
    if (!copy->reduction)
        return false;
    copy->code_hash = elf_code_hash(elf);
    if (copy->hashes_content) {
        array_push(&copy->unhashed, elf->bytes);
        return true;
    }
    array_push(&copy->unhashed,
               (struct bytes){(uint8_t *)&copy->code_hash, sizeof copy->code_hash});
    array_push(&copy->unhashed, build_id_bytes(&elf->build_id));
    reduction_list_sources(copy->reduction, &copy->unhashed);
    return true;
}

static bool map_and_plan(struct elf_copy *copy, const struct bundler_request *request,
                         struct error *err)
{
    void *data = request->file_bytes
                     ? mmap(NULL, request->file_bytes, PROT_READ, MAP_PRIVATE, copy->fd, 0)
                     : NULL;

    if (data == MAP_FAILED)
        return fail_errno(err, errno, "cannot read it");
    copy->mapping = (struct bytes){data, request->file_bytes};
    if (!is_unchanged(copy, err))
        return false;
    copy->elf = find_elf(copy->mapping, request->mapped_offset, &copy->facts.offset, err);
    if (!copy->elf)
        return false;
    read_facts(copy, request->level);
    return plan(copy, request, err);
}

struct elf_copy *elf_copy_open(int *fd, const struct bundler_request *request, struct error *err)
{
    struct elf_copy *copy = NEW(struct elf_copy);

    copy->fd = *fd;
    copy->modified_ns = request->modified_ns;
    *fd = -1;
    if (map_and_plan(copy, request, err))
        return copy;
    elf_copy_free(copy);
    return NULL;
}

void elf_copy_free(struct elf_copy *copy)
{
    reduction_free(copy->reduction);
    elf_file_close(copy->elf);
    if (copy->mapping.data)
        munmap((void *)copy->mapping.data, copy->mapping.size);
    close_fd(&copy->fd);
    wire_free(&elf_facts_schema, &copy->facts);
    array_free(&copy->unhashed);
    free(copy);
}

bool elf_copy_identify(struct elf_copy *copy, struct bundler_reply *reply, struct error *err)
{
    for (uint64_t left = HASH_STEP_BYTES; left && copy->unhashed.count;) {
        struct bytes *range = array_last(&copy->unhashed);
        struct bytes piece = {range->data, MIN(range->size, MIN(left, CHUNK_BYTES))};

        content_hasher_add(&copy->hasher, piece);
        if (copy->takes_checksum)
            copy->facts.checksum = (uint32_t)crc32_z(copy->facts.checksum, piece.data, piece.size);
        if (piece.size == CHUNK_BYTES)
            release_pages(copy);
        left -= piece.size;
        *range = bytes_from(*range, piece.size);
        copy->unhashed.count -= !range->size;
    }
    release_pages(copy);
    reply->more = copy->unhashed.count;
    if (!reply->more && copy->reduction && !copy->facts.digest.size)
        content_hasher_finish(&copy->hasher, &copy->facts.digest);
    reply->facts = copy->facts;
    return is_unchanged(copy, err);
}

static void put_piece(uint32_t file, struct reduced_piece piece, struct buffer *payload)
{
    struct bundle_piece message = {file, piece.offset,
                                   .data = {(uint8_t *)piece.bytes.data, piece.bytes.size}};

    wire_encode(&tape_bundle_schema, &(struct tape_bundle){.pieces = {&message, 1}}, payload);
}

/* With these, a chunk is of use without any other. */
static void put_headers(const struct elf_copy *copy, const struct bundler_request *request,
                        struct buffer *payload)
{
    struct bundle_file file = request->file;
    struct bundle_sighting sighting = request->sighting;

    file.build_id = copy->elf->build_id;
    file.digest = copy->facts.digest;
    file.content_hash = copy->hashes_content ? copy->facts.digest : (struct buffer){0};
    file.code_hash = copy->code_hash;
    file.size = reduction_size(copy->reduction);
    file.reduced = copy->level != KEEP_ALL;
    file.kind = copy->level == KEEP_LAYOUT ? BUNDLE_IDENTITY : file.kind;
    wire_encode(&tape_bundle_schema,
                &(struct tape_bundle){{&file, 1}, .sightings = {&sighting, sighting.file != 0}},
                payload);
    array_each (piece, reduction_headers(copy->reduction))
        put_piece(file.id, *piece, payload);
}

bool elf_copy_next_chunk(struct elf_copy *copy, const struct bundler_request *request,
                         struct bundler_reply *reply, struct buffer *payload, struct error *err)
{
    if (!copy->facts.digest.size)
        return fail(err, "it is not identified");
    put_headers(copy, request, payload);

    /* conv reads a file's first chunk in any case, and the others only if the file was sampled. */
    bool only_headers = !copy->has_begun && reduction_size(copy->reduction) > SMALL_FILE_BYTES;

    copy->has_begun = true;
    for (size_t end = only_headers ? 0 : payload->size + CHUNK_BYTES;
         payload->size < end && !reduction_is_done(copy->reduction);)
        put_piece(request->file.id, reduction_next(copy->reduction), payload);
    reply->more = !reduction_is_done(copy->reduction);
    reply->has_names_done = reduction_has_names_done(copy->reduction);
    release_pages(copy);
    return is_unchanged(copy, err);
}
