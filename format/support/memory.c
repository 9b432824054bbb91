#include "format/support/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static void (*last_step)(void);

void memory_set_last_step(void (*step)(void))
{
    last_step = step;
}

void out_of_memory(void)
{
    if (last_step)
        last_step();
    /* Outputs have no name until they are whole, so there is nothing to clean up. */
    fprintf(stderr, "%s: out of memory; free some, or raise the limit (ulimit -v, memory.max).\n",
            program_invocation_short_name);
    _exit(EXIT_FAILURE);
}

void memory_tune_for_speed(void)
{
#ifdef M_TOP_PAD
    enum { KEPT_BYTES = 128 << 20, LARGEST_BLOCK_BYTES = 32 << 20 };

    mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);

    /* One block makes the heap grow by the pad, which costs nothing until it is used. */
    mallopt(M_TOP_PAD, KEPT_BYTES);

    char *volatile block = malloc(HUGE_PAGE_BYTES);
    char *start = block ? block - (uintptr_t)block % (uintptr_t)getpagesize() : NULL,
         *end = sbrk(0);

    if (start && (uintptr_t)end - (uintptr_t)start < 2 * KEPT_BYTES)
        madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
    free(block);
    mallopt(M_TOP_PAD, 4 * HUGE_PAGE_BYTES);
#endif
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
