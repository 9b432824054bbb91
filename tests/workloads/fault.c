/*
 * A library for LD_PRELOAD that makes one call go wrong.
 *
 *   FAULT_CALL  write, open, alloc or sync
 *   FAULT_AT    which such call, from 1, counted over all threads
 *   FAULT_HOW   fail (the default); kill, with SIGKILL; or hang, until FAULT_MARK is removed
 *   FAULT_MARK  a file to create when that call is reached
 *
 * Child processes are left alone. Build it with -DNO_ALLOC for a program under a sanitizer.
 */
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *faulty_call = "", *how = "", *mark = "";
static long fault_at;
static pid_t owner;
static atomic_long calls;

static const char *setting(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

__attribute__((constructor)) static void read_settings(void)
{
    unsetenv("LD_PRELOAD");
    owner = getpid();
    fault_at = strtol(setting("FAULT_AT"), NULL, 10);
    how = setting("FAULT_HOW");
    mark = setting("FAULT_MARK");
    faulty_call = setting("FAULT_CALL");
}

static bool fails(const char *call, int code)
{
    if (strcmp(call, faulty_call) != 0 || ++calls != fault_at || getpid() != owner)
        return false;
    close((int)syscall(SYS_openat, AT_FDCWD, mark, O_WRONLY | O_CREAT, 0666));
    if (strcmp(how, "kill") == 0)
        kill(owner, SIGKILL);
    if (strcmp(how, "hang") == 0) {
        while (access(mark, F_OK) == 0)
            usleep(10000);
        return false;
    }
    errno = code;
    return true;
}

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

ssize_t write(int fd, const void *data, size_t size)
{
    return fd != STDERR_FILENO && fails("write", ENOSPC) ? -1 : REAL(write)(fd, data, size);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return fails("write", ENOSPC) ? -1 : REAL(pwrite)(fd, data, size, offset);
}

int fsync(int fd)
{
    return fails("sync", EIO) ? -1 : REAL(fsync)(fd);
}

static int open_unless_faulty(int folder, const char *path, int flags, va_list arguments)
{
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(arguments, mode_t) : 0;

    return fails("open", ENFILE) ? -1 : (int)syscall(SYS_openat, folder, path, flags, mode);
}

int openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);

    int fd = open_unless_faulty(folder, path, flags, arguments);

    va_end(arguments);
    return fd;
}

int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);

    int fd = open_unless_faulty(AT_FDCWD, path, flags, arguments);

    va_end(arguments);
    return fd;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
int openat64(int folder, const char *path, int flags, ...) __attribute__((alias("openat")));

FILE *fopen(const char *path, const char *mode)
{
    return fails("open", ENFILE) ? NULL : REAL(fopen)(path, mode);
}

DIR *opendir(const char *path)
{
    return fails("open", ENFILE) ? NULL : REAL(opendir)(path);
}

#ifndef NO_ALLOC
/* By their own names, because dlsym() allocates. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *pointer, size_t size) __asm__("__libc_realloc");

void *malloc(size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : libc_calloc(count, size);
}

void *realloc(void *pointer, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : libc_realloc(pointer, size);
}
#endif

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
