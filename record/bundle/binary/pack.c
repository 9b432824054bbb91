#include "record/bundle/binary/pack.h"

#include <zlib.h>

#include "format/content_hash.h"
#include "format/support/cursor.h"
#include "format/support/text.h"
#include "record/bundle/elf/held_elf.h"
#include "record/bundle/elf/reduce.h"

#define MAX_WHOLE_BYTES (4 * GIB)
#define DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_LINK_BYTES = 4096 };

/* One file on its way into the bundle. */
struct parcel {
    const struct desk *desk;
    uint32_t group;
    struct bundle_file about;
};

/* A debug file that a binary asks for. */
struct wanted {
    const struct desk *desk;
    struct build_id build_id;
    uint32_t crc; /* counts only without a build id */
    string_array paths;
};

static bool can_be_read_whole(const struct held_file *file, struct error *err)
{
    return file->status.size <= MAX_WHOLE_BYTES ||
           fail(err, "all its %s would have to be read, and the limit is %s",
                format_size(file->status.size).text, format_size(MAX_WHOLE_BYTES).text);
}

/* Gives all of the file to one or the other. */
static bool digest(const struct desk *desk, const struct held_file *file,
                   struct content_hasher *hasher, uLong *crc, struct error *err)
{
    uint64_t size = file->status.size;
    struct bytes piece;

    if (!can_be_read_whole(file, err))
        return false;
    for (uint64_t at = 0; at < size; at += piece.size) {
        if (!desk_pause(desk, err) ||
            !courier_read(desk->courier, file, at, MIN(size - at, ELF_PIECE_BYTES), &piece, err))
            return false;
        if (hasher)
            content_hasher_add(hasher, piece);
        else
            *crc = crc32(*crc, piece.data, (uInt)piece.size);
    }
    return true;
}

static bool is_unchanged(const struct desk *desk, const struct held_file *file, struct error *err)
{
    struct held_file now = *file;

    if (!courier_stat(desk->courier, &now, err))
        return false;
    return (now.status.size == file->status.size &&
            now.status.modified_ns == file->status.modified_ns) ||
           fail(err, "it was overwritten before it could be read");
}

bool pack_hash_content(const struct desk *desk, const struct held_file *file, struct buffer *hash,
                       struct error *err)
{
    struct content_hasher hasher = {0};

    if (!digest(desk, file, &hasher, NULL, err) || !is_unchanged(desk, file, err))
        return false;
    content_hasher_finish(&hasher, hash);
    return true;
}

static bool put_piece(void *context, uint64_t offset, struct bytes bytes, struct error *err)
{
    struct parcel *parcel = context;

    parcel->about.size += bytes.size;
    return outbox_put_piece(parcel->desk->outbox, parcel->group, parcel->about.id, offset, bytes,
                            err) &&
           desk_pause(parcel->desk, err);
}

/* The description comes last, so that the pieces of a file that changed meanwhile count for none.
 */
static bool send_parcel(struct parcel *parcel, const struct elf_file *elf, struct error *err)
{
    const struct desk *desk = parcel->desk;
    const struct held_file *file = elf->source.file;
    struct bundle_file *about = &parcel->about;
    struct elf_sink sink = {put_piece, parcel};

    about->time_ns = now_ns();
    about->changed_ns = file_time_on_tape(file->status.changed_ns);
    about->modified_s = (uint64_t)file->status.modified_ns / NS_PER_S;
    about->size = 0;
    about->reduced = elf->sections.count && (desk->settings.level != BUNDLE_LEVEL_FULL ||
                                             file->status.size > MAX_WHOLE_BYTES);
    if (about->reduced ? !elf_copy_reduced(elf, &sink, err)
                       : !can_be_read_whole(file, err) || !elf_copy_whole(elf, &sink, err))
        return false;
    if (!is_unchanged(desk, file, err))
        return false;
    outbox_put_file(desk->outbox, parcel->group, about);
    return outbox_flush(desk->outbox, err);
}

static bool is_wanted(void *context, const struct held_file *candidate, struct error *err)
{
    const struct wanted *wanted = context;
    struct elf_file elf;
    uLong crc = 0;
    /* This also passes over the binary itself, when the link has its name. */
    bool ok = held_elf_read(wanted->desk->courier, candidate, &elf, err) &&
              (elf_file_section(&elf, ".symtab") || elf_file_section(&elf, ".debug_info") ||
               elf_file_section(&elf, ".debug_str")) &&
              bytes_equal(build_id_bytes(&elf.build_id), build_id_bytes(&wanted->build_id));

    elf_file_free(&elf);
    return ok && (wanted->build_id.size ||
                  (digest(wanted->desk, candidate, NULL, &crc, err) && crc == wanted->crc));
}

static void want_by_build_id(struct wanted *wanted)
{
    struct buffer hex = {0};

    if (wanted->build_id.size < 2)
        return;
    buffer_put_hex(&hex, build_id_bytes(&wanted->build_id));

    const char *digits = buffer_string(&hex);

    array_push(&wanted->paths,
               string_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2));
    buffer_free(&hex);
}

static struct cursor read_link_section(const struct elf_file *elf, const char *name)
{
    const struct elf_section *section = elf_file_section(elf, name);
    struct bytes bytes = {0};
    struct error ignored;

    if (section && section->size <= MAX_LINK_BYTES)
        elf_file_bytes(elf, section->offset, section->size, &bytes, &ignored);
    return cursor_over(bytes);
}

static int folder_length(const char *path)
{
    return (int)(path_base_name(path) - path);
}

static void want_debug_file(struct wanted *wanted, const struct elf_file *elf, const char *path)
{
    struct cursor link = read_link_section(elf, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    int length = folder_length(path);

    cursor_skip(&link, -link.offset % 4);
    wanted->crc = cursor_u32(&link);
    wanted->build_id = elf->build_id;
    want_by_build_id(wanted);
    if (link.failed || !*name)
        return;
    array_push(&wanted->paths, string_printf("%.*s%s", length, path, name));
    array_push(&wanted->paths, string_printf("%.*s.debug/%s", length, path, name));
    array_push(&wanted->paths, string_printf(DEBUG_FOLDER "%.*s%s", length, path, name));
}

/* dwz moves what several debug files have in common into one more. */
static void want_common_file(struct wanted *wanted, const struct elf_file *elf, const char *path)
{
    struct cursor link = read_link_section(elf, ".gnu_debugaltlink");
    const char *name = cursor_string(&link);

    if (!cursor_left(&link))
        return;
    wanted->build_id = build_id_from(cursor_bytes(&link, cursor_left(&link)));
    want_by_build_id(wanted);
    array_push(&wanted->paths,
               string_printf("%.*s%s", *name == '/' ? 0 : folder_length(path), path, name));
}

static void send_companions(const struct parcel *parcel, const struct mapped *mapped,
                            const struct elf_file *elf);

static void send_wanted(const struct parcel *asker, const struct mapped *mapped,
                        struct wanted *wanted, bool is_common)
{
    const struct desk *desk = asker->desk;
    struct held_file file;
    struct error err = {0};

    array_each (path, &wanted->paths) {
        if (!locate_by_path(desk->courier, mapped, *path, is_wanted, wanted, &file, &err))
            continue;

        struct parcel parcel = {desk, asker->group, asker->about};
        struct elf_file elf;

        parcel.about.id = outbox_new_id(desk->outbox);
        parcel.about.kind = BUNDLE_DEBUG;
        parcel.about.path = *path;
        parcel.about.build_id = wanted->build_id;
        if (!held_elf_read(desk->courier, &file, &elf, &err) || !send_parcel(&parcel, &elf, &err))
            outbox_put_omission(desk->outbox, parcel.group,
                                &(struct bundle_omission){*path, err.cause});
        else if (!is_common)
            send_companions(&parcel, mapped, &elf);
        elf_file_free(&elf);
        courier_close(desk->courier, &file);
        break;
    }
    string_array_free(&wanted->paths);
}

static void send_companions(const struct parcel *parcel, const struct mapped *mapped,
                            const struct elf_file *elf)
{
    bool full = parcel->desk->settings.level == BUNDLE_LEVEL_FULL;
    struct wanted debug = {parcel->desk}, common = {parcel->desk};

    if (parcel->about.kind == BUNDLE_ELF &&
        !elf_file_section(elf, full ? ".debug_info" : ".symtab"))
        want_debug_file(&debug, elf, parcel->about.path);
    send_wanted(parcel, mapped, &debug, false);
    if (full)
        want_common_file(&common, elf, parcel->about.path);
    send_wanted(parcel, mapped, &common, true);
}

bool pack_binary(const struct desk *desk, const struct mapped *mapped, const struct held_file *file,
                 const struct bundle_file *identity, struct error *err)
{
    struct parcel parcel = {desk, identity->id, *identity};
    struct elf_file elf;

    parcel.about.path = mapping_plain_path(&mapped->mapping);
    parcel.about.major = mapped->mapping.major;
    parcel.about.minor = mapped->mapping.minor;
    parcel.about.inode = mapped->mapping.inode;

    bool ok = held_elf_read(desk->courier, file, &elf, err) && send_parcel(&parcel, &elf, err);

    if (ok)
        send_companions(&parcel, mapped, &elf);
    elf_file_free(&elf);
    free(parcel.about.path);
    return ok;
}
