#include "convert/names/search/proof.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "format/content_hash.h"
#include "format/support/file.h"
#include "format/support/units.h"

/* Old versions of perf pad a shorter id with zeros, to the 20 bytes of a SHA-1. */
static bool is_padded_form(const struct build_id *padded, const struct build_id *id)
{
    struct build_id widened = build_id_from(build_id_bytes(id));

    if (!id->size || padded->size <= id->size)
        return false;
    memset(widened.data + id->size, 0, padded->size - id->size);
    widened.size = padded->size;
    return same_build_id(padded, &widened);
}

bool prove_build_id(const struct elf_file *file, const struct build_id *build_id, struct error *err)
{
    if (same_build_id(&file->build_id, build_id) || is_padded_form(build_id, &file->build_id))
        return true;
    return fail(err, "it is from another build (build id %s, not %s)",
                file->build_id.size ? format_build_id(&file->build_id).text : "none",
                format_build_id(build_id).text);
}

static bool has_content(const struct elf_file *file, struct bytes wanted_hash)
{
    struct content_hasher hasher = {0};
    struct buffer hash = {0};

    content_hasher_add(&hasher, file->bytes);
    content_hasher_finish(&hasher, &hash);

    bool same = bytes_equal(buffer_bytes(&hash), wanted_hash);

    buffer_free(&hash);
    return same;
}

/* On btrfs and overlayfs a mapping has another device than stat() gives, so ask about a mapping. */
static bool is_mapped_as(const struct elf_file *file, const struct tape_mapping *mapping)
{
    struct buffer maps = {0};
    char *start = string_printf("\n%08" PRIxPTR "-", (uintptr_t)file->bytes.data);
    char *inode = string_printf(" %02" PRIx32 ":%02" PRIx32 " %" PRIu64 " ", mapping->major,
                                mapping->minor, mapping->inode);
    const char *line = read_file_at(AT_FDCWD, "/proc/self/maps", 64 * MIB, &maps)
                           ? strstr(buffer_string(&maps), start)
                           : NULL;
    bool same = line && memmem(line, strcspn(line + 1, "\n/") + 1, inode, strlen(inode));

    free(start);
    free(inode);
    buffer_free(&maps);
    return same;
}

static bool has_inode(const struct elf_file *file, const struct tape_mapping *mapping)
{
    return (file->status.st_dev == makedev(mapping->major, mapping->minor) &&
            file->status.st_ino == mapping->inode) ||
           is_mapped_as(file, mapping);
}

bool prove_recorded(const struct elf_file *file, const struct recorded_file *recorded,
                    struct error *err)
{
    if (recorded->build_id.size)
        return prove_build_id(file, &recorded->build_id, err);
    if (recorded->content_hash.size)
        return has_content(file, recorded->content_hash) ||
               fail(err, "it differs from the recorded file");
    if (recorded->proof == PROOF_TRUST ||
        (recorded->proof == PROOF_INODE && has_inode(file, &recorded->mapping)))
        return true;
    return fail(err, "it may not be the recorded file: no build id was recorded, and it has "
                     "changed since or is on another machine or boot");
}

bool unchanged_since(const char *path, const struct tape_header *header, uint64_t time_ns)
{
    struct stat status;

    return stat(path, &status) == 0 &&
           (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec <=
               header->realtime_ns + time_ns - header->segment_start_ns;
}
