/*
 * The one error convention. A function that can fail takes a `struct error *` last, and returns
 * false or NULL after filling it in. Callers add context; `main` prints it, once.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

enum { EXIT_USAGE = 2 };

struct error {
    char cause[1024];
    char advice[1024]; /* the way out, or empty */
    int code;          /* the errno behind it, or 0 */
    bool usage;        /* the command line was wrong: exit 2 */
};

/* Each returns false, so that a function can `return fail(err, ...)`. */
#define fail(err, ...) (error_set(err, 0, false, __VA_ARGS__), false)
#define fail_usage(err, ...) (error_set(err, 0, true, __VA_ARGS__), false)
/* Appends ": " and the text of `code`. */
#define fail_errno(err, code, ...) (error_set(err, code, false, __VA_ARGS__), false)
/* Gives the error that is already in `err` its way out. */
#define fail_advice(err, ...) (error_advise(err, __VA_ARGS__), false)
/* Puts context and ": " before the error that is already in `err`. */
#define fail_context(err, ...) (error_prefix(err, __VA_ARGS__), false)

void error_set(struct error *err, int code, bool usage, const char *format, ...) PRINTF_LIKE(4, 5);
void error_advise(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
