/* CPython. walk.h reads its frames; failing that, 3.12 and later can write a perf map. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "format/support/text.h"
#include "record/runtime/interface/runtime.h"

enum { FIRST_MINOR_VERSION = 8, LAST_MINOR_VERSION = 14 };

/* What follows "python3" or "libpython3", or NULL. */
static const char *version_in(const char *name)
{
    name += starts_with(name, "lib") ? strlen("lib") : 0;
    return starts_with(name, "python3") ? name + strlen("python3") : NULL;
}

static bool is_own_file(const char *name)
{
    const char *version = version_in(name);

    return version && (!*version || (version[0] == '.' && isdigit((unsigned char)version[1])));
}

/* A "t" marks a build without the global lock, whose objects are laid out differently. */
static bool knows_build(const char *name)
{
    const char *version = version_in(name);
    char *end;

    if (!*version)
        return true;

    long minor = strtol(version + 1, &end, 10);

    return minor >= FIRST_MINOR_VERSION && minor <= LAST_MINOR_VERSION && *end != 't';
}

static bool is_unknown_build(const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) && is_own_file(path_base_name(real)) &&
           !knows_build(path_base_name(real));
}

static bool runs_unknown_build(const char *program)
{
    if (strchr(program, '/'))
        return is_unknown_build(program);
    for (const char *folder = or_empty(getenv("PATH")); *folder;) {
        int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];

        snprintf(path, sizeof path, "%.*s/%s", length, folder, program);
        if (access(path, X_OK) == 0)
            return is_unknown_build(path);
        folder += length + (folder[length] == ':');
    }
    return false;
}

static void add_variables(const struct runtime_launch *launch, string_array *variables)
{
    if ((!launch->reads_frames || runs_unknown_build(launch->words->items[0])) &&
        !getenv("PYTHONPERFSUPPORT"))
        array_push(variables, string_copy("PYTHONPERFSUPPORT=1"));
}

const struct known_runtime known_python = {
    .is_own_file = is_own_file,
    .noun = "Python",
    .option = "--runtimes",
    .its_code = "Python functions",
    .add_variables = add_variables,
    .own_option = "-X perf",
    .leftovers = (const char *const[]){"perf-PID.map", NULL},
    .how_to_start = "From 3.12 on, Python names them itself if it is started with -X perf",
    .knows_build = knows_build,
    .known_builds = "CPython 3.8 to 3.14, with the global lock and on glibc",
};
