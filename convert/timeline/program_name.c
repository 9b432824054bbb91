#include "convert/timeline/program_name.h"

#include "format/support/hash.h"
#include "format/support/text.h"

/* A script's name follows its interpreter's, and one option. */
enum { COMM_MAX_BYTES = 15, NAMING_ARGUMENTS = 3 };

struct bytes file_name_of(const char *path)
{
    static const char deleted[] = " (deleted)";
    struct bytes name = string_bytes(path_base_name(path));

    if (ends_with(path_base_name(path), deleted))
        name.size -= strlen(deleted);
    return name;
}

static bool cut_gives(struct bytes name, struct bytes comm)
{
    name.size = MIN(name.size, COMM_MAX_BYTES);
    return bytes_equal(name, comm);
}

/* Servers overwrite their arguments with a title, such as "nginx: worker process". */
static struct bytes title_name(const char *argument)
{
    size_t end = strcspn(argument, " :"), start = end;

    while (start && argument[start - 1] != '/')
        start--;
    return (struct bytes){(const uint8_t *)argument + start, end - start};
}

struct bytes program_name(const struct name_clues *clues)
{
    struct bytes comm = string_bytes(or_empty(clues->comm));
    struct bytes executable = file_name_of(or_empty(clues->executable));
    size_t count = clues->arguments ? MIN(clues->arguments->count, NAMING_ARGUMENTS) : 0;

    if (cut_gives(executable, comm))
        return executable;
    for (size_t i = 0; comm.size && i < count; i++) {
        const char *argument = clues->arguments->items[i];

        if (cut_gives(title_name(argument), comm))
            return title_name(argument);
        if (cut_gives(file_name_of(argument), comm))
            return file_name_of(argument);
    }
    return clues->comm_from_exec || !executable.size ? comm : executable;
}
