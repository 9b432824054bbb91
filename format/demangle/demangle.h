/* From a symbol to the name that people know. */
#pragma once

#include "format/support/buffer.h"

/* glibc has such an alias of many functions, for its own calls. */
#define GLIBC_ALIAS_PREFIX "__GI_"

/* The length of `symbol` without a version such as "@@GLIBC_2.2.5". "@plt" is not a version. */
size_t symbol_length_without_version(const char *symbol);

/* As C++, Rust or D mangles it. */
bool symbol_is_mangled(const char *symbol);
/* Whether it has a compiler's mark on a piece or a copy of a function: ".cold", ".constprop.0". */
bool symbol_is_piece(const char *symbol);
/* Whether its language lets no other function of a program have its name and parameters. */
bool symbol_is_unique(const char *symbol);
/* The hash that ends a Rust symbol of the older kind, or no bytes. */
struct bytes symbol_rust_hash(const char *symbol);

/*
 * Appends the name: C++ and D without parameters or return type, Rust without its hash, OCaml
 * without its number, and any language without a version or the mark of a piece. What cannot be
 * demangled stays as it is. It appends something, unless `symbol` is empty.
 */
void demangle(const char *symbol, struct buffer *out);
/*
 * The same with the parameters. False, having appended nothing, if the symbol does not tell them.
 */
bool demangle_with_parameters(const char *symbol, struct buffer *out);
/* For a program that has Ada in it, whose symbols look like those of C. */
void demangle_as_ada(const char *symbol, struct buffer *out);
