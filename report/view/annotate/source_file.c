#include "report/view/annotate/source_file.h"

#include <fcntl.h>
#include <md5.h>
#include <sys/stat.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define MAX_SOURCE_BYTES (32 * MIB)
enum { TAB_WIDTH = 4 };

/* What follows the folder `prefix` in `path`, from the slash on; or NULL. */
static const char *after_folder(const char *path, const char *prefix, size_t length)
{
    while (length && prefix[length - 1] == '/')
        length--;
    return strncmp(path, prefix, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}

/* In the order of trust: what the user mapped, the longest match in their folders, the original. */
static void list_places(const char *path, const struct view_options *options, string_array *places)
{
    const char *rest;

    array_each (map, &options->source_maps)
        if ((rest = after_folder(path, *map, strcspn(*map, "="))))
            array_push(places, string_printf("%s%s", strchr(*map, '=') + 1, rest));
    for (rest = path; *rest; rest += strcspn(rest, "/")) {
        rest += strspn(rest, "/");
        array_each (folder, &options->source_dirs)
            array_push(places, string_printf("%s/%s", *folder, rest));
    }
    array_each (prefix, &options->source_prefixes)
        if ((rest = after_folder(path, *prefix, strlen(*prefix))))
            array_push(places, string_printf(".%s", rest));
    array_push(places, string_copy(path));
}

static const char *find_doubt(const struct profile_file *file, const struct stat *status,
                              struct bytes content)
{
    uint64_t modified_s = (uint64_t)MAX(status->st_mtime, 0);

    if (file->md5.size) {
        uint8_t digest[MD5_DIGEST_LENGTH];
        MD5_CTX context;

        MD5Init(&context);
        MD5Update(&context, content.data, content.size);
        MD5Final(digest, &context);
        return bytes_equal(buffer_bytes(&file->md5), (struct bytes){digest, sizeof digest})
                   ? NULL
                   : "its checksum differs from the compiler's";
    }
    if (file->size && file->size != content.size)
        return "its size has changed";
    if (file->modified_s)
        return modified_s > file->modified_s ? "it was changed after it was compiled" : NULL;
    return file->built_s && modified_s > file->built_s ? "it is newer than the binary" : NULL;
}

static void split_lines(struct bytes content, string_array *lines)
{
    struct buffer line = {0};

    for (size_t at = 0; at < content.size; at++) {
        uint8_t c = content.data[at];

        if (c == '\t')
            put_spaces(&line, TAB_WIDTH - line.size % TAB_WIDTH);
        else if (c && c != '\r' && c != '\n')
            buffer_put_u8(&line, c);
        if (c == '\n' || at + 1 == content.size)
            array_push(lines, buffer_take_string(&line));
    }
    buffer_free(&line);
}

void source_file_load(struct source_file *source, const struct profile_file *file,
                      const struct view_options *options)
{
    string_array places = {0};
    struct buffer content = {0};
    struct stat status;

    *source = (struct source_file){0};
    list_places(file->path, options, &places);
    array_each (place, &places) {
        /* The profile chose the path. Devices, pipes and /proc's files all have no size. */
        if (stat(*place, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
            !read_file_at(AT_FDCWD, *place, MAX_SOURCE_BYTES, &content))
            continue;
        source->path = string_copy(*place);
        source->doubt = find_doubt(file, &status, buffer_bytes(&content));
        split_lines(buffer_bytes(&content), &source->lines);
        break;
    }
    string_array_free(&places);
    buffer_free(&content);
}

void source_file_free(struct source_file *source)
{
    free(source->path);
    string_array_free(&source->lines);
}
