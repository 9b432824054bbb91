/* From a symbol to the name that people know. */
#pragma once

#include "format/support/buffer.h"

/* glibc has such an alias of many functions, for its own calls. */
#define GLIBC_ALIAS_PREFIX "__GI_"

/* The length of `symbol` without a version such as "@@GLIBC_2.2.5". "@plt" is not a version. */
size_t symbol_length_without_version(const char *symbol);

bool symbol_is_mangled(const char *symbol);

/*
 * Appends the name: C++ without parameters or return type, Rust without its hash, and any language
 * without a version or the compiler's mark on a copy (".constprop.0", ".cold"). What cannot be
 * demangled stays as it is. It appends something, unless `symbol` is empty.
 */
void demangle(const char *symbol, struct buffer *out);
