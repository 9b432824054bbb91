/* For LD_PRELOAD: a syscall() that first asks the file that includes this. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>

enum { ARGUMENTS = 6 };

/* Returns the errno that the call fails with, or 0 to let it through. */
static int before_syscall(long number, const long words[ARGUMENTS]);

long syscall(long number, ...);

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[ARGUMENTS];
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    int code = before_syscall(number, words);

    if (code) {
        errno = code;
        return -1;
    }
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
