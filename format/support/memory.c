#include "format/support/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void out_of_memory(void)
{
    /* Outputs have no name until they are whole, so there is nothing to clean up. */
    fprintf(stderr, "%s: out of memory; free some, or raise the limit (ulimit -v, memory.max).\n",
            program_invocation_short_name);
    _exit(EXIT_FAILURE);
}

void *allocated(void *pointer)
{
    if (!pointer)
        out_of_memory();
    return pointer;
}

void *memory_resize(void *pointer, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        out_of_memory();
    return allocated(realloc(pointer, bytes ? bytes : 1));
}

void *memory_zeroed(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size ? size : 1));
}

void *memory_table(size_t count, size_t size)
{
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || !bytes || bytes % HUGE_PAGE_BYTES)
        return memory_zeroed(count, size);

    void *table = allocated(aligned_alloc(HUGE_PAGE_BYTES, bytes));

    madvise(table, bytes, MADV_HUGEPAGE);
    return memset(table, 0, bytes);
}

void *memory_copy(const void *data, size_t size)
{
    void *copy = memory_alloc(size);

    if (size)
        memcpy(copy, data, size);
    return copy;
}

char *string_copy(const char *text)
{
    return allocated(strdup(text));
}

char *string_copy_n(const char *text, size_t length)
{
    return allocated(strndup(length ? text : "", length));
}

char *string_vprintf(const char *format, va_list args)
{
    char *text;

    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *string_printf(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = string_vprintf(format, args);
    va_end(args);
    return text;
}
