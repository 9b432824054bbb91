/* Names for the stubs through which code calls other libraries, on x86-64, x86 and arm64. */
#pragma once

#include "convert/names/elf/elf_file.h"
#include "convert/names/symbols/symbol_table.h"
#include "format/support/hash.h"

/*
 * Pushes a "NAME@plt" for each stub, with its text in `names`. `functions` is the file's finished
 * table, which names the stubs of its own indirect functions.
 */
void plt_add_stubs(struct elf_file *file, const struct symbol_table *functions,
                   struct interner *names, struct symbol_table *stubs);
