#include "record/bundle/jit/leftovers.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/support/file.h"
#include "format/support/text.h"

#define MAX_COMMAND_BYTES MIB

bool leftovers_are_wanted(const struct jit_process *process)
{
    const char *option = process->runtime->own_option;
    struct buffer words = {0};
    char path[32];

    snprintf(path, sizeof path, "/proc/%u/cmdline", process->owner.pid);
    if (option)
        read_file_at(AT_FDCWD, path, MAX_COMMAND_BYTES, &words);
    for (size_t i = 0; i < words.size; i++)
        words.data[i] = words.data[i] ?: ' ';

    bool wanted = option && strstr(buffer_string(&words), option);

    buffer_free(&words);
    return wanted;
}

static void remove_from(const struct jit_process *process, const struct bundle_context *context,
                        const struct held_file *folder)
{
    for (const char *const *pattern = process->runtime->leftovers; *pattern; pattern++) {
        const char *pid = strstr(*pattern, "PID");
        char name[64];

        snprintf(name, sizeof name, "%.*s%u%s", (int)(pid - *pattern), *pattern,
                 process->owner.inner_pid, pid + strlen("PID"));
        opener_remove_in(context->opener, folder, name, process->owner.uids[3], process->born_ns);
    }
}

/* A process that has ended has no root any more. Outside a container, that was the recorder's. */
static bool open_folder_of_dump(const struct jit_process *process,
                                const struct bundle_context *context, struct held_file *folder)
{
    const char *path = process->dump_mapping.mapping.path;
    char root[32] = "/";

    if (!path)
        return false;
    if (jit_process_is_alive(process))
        snprintf(root, sizeof root, "/proc/%u/root", live_task_of(process->owner.pid));

    char *name = string_copy_n(path, (size_t)(path_base_name(path) - path));
    bool ok = opener_open_folder(context->opener, root, name, folder, &(struct error){0});

    free(name);
    return ok;
}

void leftovers_remove(const struct jit_process *process, const struct bundle_context *context)
{
    struct held_file folder;

    if (!process->writes_for_rec)
        return;
    remove_from(process, context, &process->tmp);
    if (open_folder_of_dump(process, context, &folder)) {
        remove_from(process, context, &folder);
        opener_close(context->opener, &folder);
    }
}
