#include "convert/names/search/proof.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "convert/names/elf/elf_symbols.h"
#include "format/content_hash.h"
#include "format/elf/code_hash.h"
#include "format/support/file.h"
#include "format/support/hash.h"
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

static bool may_map_segment(const struct elf_file *file, const struct elf_segment *segment,
                            const struct tape_mapping *mapping, uint64_t page)
{
    uint64_t start = segment->offset & -page,
             end = (segment->offset + segment->memory_size + page - 1) & -page;

    if (segment->type != PT_LOAD || mapping->file_offset % page ||
        (page > 4 * KIB && mapping->size % page) ||
        (file->type == ET_EXEC &&
         mapping->start - mapping->file_offset != segment->address - segment->offset))
        return false;
    /* A loader maps its first segment with the size of the whole file, to reserve room. */
    if (mapping->file_offset == start && segment == elf_file_segment(file, PT_LOAD) &&
        file->type != ET_EXEC && ((segment->flags & PF_X) || mapping->size >= file->bytes.size))
        return true;
    return mapping->file_offset >= start && mapping->file_offset + mapping->size <= end;
}

bool prove_layout(const struct elf_file *file, const struct tape_mapping *mapping,
                  struct error *err)
{
    if (!mapping->size || mapping->is_copy || file->type == ET_REL ||
        *or_empty(mapping->path) == '[')
        return true;
    for (uint64_t page = 4 * KIB; page <= 64 * KIB; page *= 4)
        array_each (segment, &file->segments)
            if (may_map_segment(file, segment, mapping, page))
                return true;
    return fail(err, "it has the build id of the recorded file, but its code lies elsewhere in it");
}

static bool prove_code(const struct elf_file *file, const struct recorded_file *recorded,
                       struct error *err)
{
    uint64_t code_hash = recorded->code_hash ? elf_code_hash(file) : 0;

    if (!code_hash)
        return prove_layout(file, &recorded->mapping, err);
    return code_hash == recorded->code_hash ||
           fail(err, "it has the build id of the recorded file, but other code");
}

bool prove_recorded(const struct elf_file *file, const struct recorded_file *recorded,
                    struct error *err)
{
    if (recorded->build_id.size)
        return prove_build_id(file, &recorded->build_id, err) && prove_code(file, recorded, err);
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

static const struct elf_section *text_of(const struct elf_file *file)
{
    array_each (section, &file->sections)
        if (same_string(section->name, ".text"))
            return section;
    return NULL;
}

bool prove_same_addresses(const struct elf_file *file, const struct elf_file *binary,
                          struct error *err)
{
    const struct elf_section *text = text_of(file), *wanted = text_of(binary);

    return !text || !wanted || (text->address == wanted->address && text->size == wanted->size) ||
           fail(err,
                "it has the build id of the recorded file, but its code lies at other addresses");
}

/* The name without its version, as a hash that is not 0; or 0 if the entry is no function. */
static uint64_t function_name_hash(const struct elf_symbols *table, size_t index, uint64_t *address)
{
    Elf64_Sym entry = elf_symbols_entry(table, index);
    const char *name = bytes_string_at(table->strings, entry.st_name);

    *address = entry.st_value;
    if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF || !*name)
        return 0;
    return hash_bytes((struct bytes){(const uint8_t *)name, strcspn(name, "@")}) | 1;
}

bool prove_same_names(struct elf_file *file, struct elf_file *copy, struct error *err)
{
    enum { NAMED_IN_FILE = 1, AGREED };
    struct elf_symbols own = elf_symbols_of(file, SHT_SYMTAB);
    struct elf_symbols recorded = elf_symbols_of(copy, SHT_SYMTAB);
    struct id_map known = {0}; /* by address and hash; and with a hash of 0, the address's state */
    uint64_t address, hash;
    bool agrees = true;

    if (!own.count || file->type == ET_REL)
        return true;
    if (!recorded.count)
        recorded = elf_symbols_of(copy, SHT_DYNSYM);
    for (size_t i = 0; i < own.count; i++) {
        if (!(hash = function_name_hash(&own, i, &address)))
            continue;
        id_map_set(&known, address, 0, NAMED_IN_FILE);
        id_map_set(&known, address, (uint32_t)hash, NAMED_IN_FILE);
    }
    for (size_t i = 0; i < recorded.count; i++)
        if ((hash = function_name_hash(&recorded, i, &address)) &&
            id_map_get(&known, address, (uint32_t)hash))
            id_map_set(&known, address, 0, AGREED);
    for (size_t i = 0; agrees && i < recorded.count; i++)
        agrees = !function_name_hash(&recorded, i, &address) ||
                 id_map_get(&known, address, 0) != NAMED_IN_FILE;
    id_map_free(&known);
    return agrees || fail(err, "it has the build id of the recorded file, but other names");
}
