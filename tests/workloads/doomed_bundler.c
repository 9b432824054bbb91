/* A library for LD_PRELOAD under which each bundler exits as soon as it is started. */
#include <dlfcn.h>
#include <spawn.h>
#include <stdlib.h>

__attribute__((constructor)) static void spare_the_command(void)
{
    unsetenv("LD_PRELOAD");
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
    __typeof__(posix_spawn) *real = (__typeof__(posix_spawn) *)dlsym(RTLD_NEXT, "posix_spawn");

    (void)path;
    return real(pid, "/bin/false", actions, attributes, argv, environment);
}
