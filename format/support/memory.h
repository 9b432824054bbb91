/* Allocation that cannot fail: running out of memory ends the program, here, with exit 1. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "format/support/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

_Noreturn void out_of_memory(void);
/* out_of_memory() calls it before its message. It must not allocate. */
void memory_set_last_step(void (*step)(void));

/*
 * For the start of a program that runs briefly and fills much memory: the heap lies on huge pages,
 * and keeps what is freed. Page faults would otherwise take a sixth of its time.
 */
void memory_tune_for_speed(void);

/* For what a library allocates: returns `pointer` unless it is NULL. */
void *allocated(void *pointer) NEVER_NULL;

void *memory_resize(void *pointer, size_t count, size_t size) NEVER_NULL;
void *memory_zeroed(size_t count, size_t size) NEVER_NULL;
/* Zeroed, for a table that is read at random: on huge pages, if it is large and there are any. */
void *memory_table(size_t count, size_t size) NEVER_NULL;
void *memory_copy(const void *data, size_t size) NEVER_NULL;
#define memory_alloc(size) memory_resize(NULL, 1, size)
/* One zeroed object. */
#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))

char *string_copy(const char *text) NEVER_NULL;
/* At most `length` bytes of `text`, which need not be terminated. */
char *string_copy_n(const char *text, size_t length) NEVER_NULL;
char *string_printf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *string_vprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) NEVER_NULL;
