#include "convert/timeline/program_name.h"

#include "format/proc_maps.h"
#include "format/program_words.h"
#include "format/support/hash.h"
#include "format/support/text.h"

/* A script's name follows its interpreter's, and one option. */
enum { NAMING_ARGUMENTS = 3 };

struct bytes file_name_of(const char *path)
{
    const char *name = path_base_name(path);

    return (struct bytes){(const uint8_t *)name, path_unmarked_length(name)};
}

struct bytes program_name(const struct name_clues *clues)
{
    const char *comm = or_empty(clues->comm);
    struct bytes executable = file_name_of(or_empty(clues->executable));
    size_t count = clues->arguments ? MIN(clues->arguments->count, NAMING_ARGUMENTS) : 0;

    if (program_has_comm(executable, comm))
        return executable;
    for (size_t i = 0; *comm && i < count; i++) {
        const char *argument = clues->arguments->items[i];

        if (program_has_comm(program_in_title(argument), comm))
            return program_in_title(argument);
        if (program_has_comm(file_name_of(argument), comm))
            return file_name_of(argument);
    }
    return clues->comm_from_exec || !executable.size ? string_bytes(comm) : executable;
}
