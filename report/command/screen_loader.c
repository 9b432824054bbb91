#include "report/command/screen_loader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/support/file.h"
#include "report/command/load.h"

enum { MAX_MESSAGE_BYTES = 4096 };

struct loaded_command {
    struct loaded_screen screen;
    bool is_first; /* the others need its files, so it outlives them */
    string_array words;
    struct settings settings;
    struct loaded_report loaded;
    char messages[MAX_MESSAGE_BYTES + 1];
};

static void free_command(struct loaded_command *command)
{
    load_free(&command->loaded);
    settings_free(&command->settings);
    string_array_free(&command->words);
    free(command);
}

static bool parse_and_load(const struct loading *loading, struct loaded_command *command,
                           struct error *err)
{
    struct settings *settings = &command->settings;

    if (!settings_parse(settings, (int)command->words.count - 1, command->words.items, err))
        return false;
    if (loading->first)
        return load_again(&command->loaded, &loading->first->loaded, settings, err);
    return load_choose(&command->loaded, settings, err) &&
           load_report(&command->loaded, settings, err);
}

/* While the screen is open, standard error would write over it. */
static bool load_and_keep_messages(const struct loading *loading, struct loaded_command *command,
                                   struct error *err)
{
    int messages = memfd_create("messages", MFD_CLOEXEC);
    int standard_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

    if (standard_error >= 0)
        dup2(messages, STDERR_FILENO);

    bool ok = parse_and_load(loading, command, err);

    dup2(standard_error, STDERR_FILENO);
    read_at(messages, command->messages, MAX_MESSAGE_BYTES, 0);
    close_fd(&standard_error);
    close_fd(&messages);
    return ok;
}

static struct loaded_screen *load(void *context, const string_array *words, struct error *err)
{
    struct loading *loading = context;
    struct loaded_command *command = NEW(struct loaded_command);

    array_push(&command->words, string_copy(RPT_NAME));
    array_each (word, words)
        array_push(&command->words, string_copy(*word));
    if (loading->live_profile)
        array_push(&command->words, string_copy(loading->live_profile));
    array_push(&command->words, NULL);
    command->is_first = !loading->first && !loading->live_profile;
    if (!(command->is_first ? parse_and_load : load_and_keep_messages)(loading, command, err)) {
        free_command(command);
        return NULL;
    }
    if (command->is_first)
        loading->first = command;
    command->screen =
        (struct loaded_screen){&command->loaded.report, command->settings.view, command->messages};
    return &command->screen;
}

static void unload(struct loaded_screen *screen)
{
    struct loaded_command *command = (struct loaded_command *)screen;

    if (!command->is_first)
        free_command(command);
}

struct screen_loader screen_loader_for(struct loading *loading)
{
    return (struct screen_loader){loading, load, unload};
}

void loading_free(struct loading *loading)
{
    if (loading->first)
        free_command(loading->first);
}
