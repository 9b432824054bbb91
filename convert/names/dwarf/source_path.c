#include "convert/names/dwarf/source_path.h"

#include <unistd.h>

#include "format/support/text.h"

static char *without_dots(const char *path)
{
    struct buffer out = {0};
    size_t fixed = *path == '/'; /* the start of `out` that ".." does not remove */

    buffer_put(&out, "/", fixed);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");

        bool is_parent = length == 2 && starts_with(path, "..");

        if (is_parent && out.size > fixed) {
            for (out.size--; out.size > fixed && out.data[out.size - 1] != '/';)
                out.size--;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            buffer_put(&out, path, length + (path[length] == '/'));
            fixed = is_parent ? out.size : fixed;
        }
    }
    return buffer_take_string(&out);
}

char *source_path_join(const char *base, const char *folder, const char *name)
{
    const char *parts[] = {base, folder, name};
    struct buffer joined = {0};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (*parts[i] == '/')
            joined.size = 0;
        else if (joined.size)
            buffer_put_u8(&joined, '/');
        buffer_put_string(&joined, parts[i]);
    }

    char *path = buffer_take_string(&joined), *plain = without_dots(path);
    /* After a symbolic link, ".." leads elsewhere than it seems to. */
    bool misleads =
        *path == '/' && strstr(path, "/../") && access(plain, F_OK) != 0 && access(path, F_OK) == 0;

    free(misleads ? plain : path);
    return misleads ? path : plain;
}
