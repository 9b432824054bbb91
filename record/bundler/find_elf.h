/* Finding the ELF file that holds mapped code: the file itself, or one that is stored inside it. */
#pragma once

#include "format/elf/elf_file.h"

/*
 * Loaders such as Android's map a library straight from a zip archive, at a multiple of the page
 * size. Sets `*offset` to where the result begins in `file`. `err->code` is ENOEXEC if there is
 * none.
 */
struct elf_file *find_elf(struct bytes file, uint64_t mapped_offset, uint64_t *offset,
                          struct error *err);
