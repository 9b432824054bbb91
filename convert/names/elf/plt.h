/* Names for the stubs through which code calls other libraries, on x86-64, x86 and arm64. */
#pragma once

#include "convert/names/symbols/symbol_table.h"
#include "format/elf/elf_file.h"

/* Threads may share it. */
struct plt;

/*
 * `functions` is the file's finished table, which names the stubs of its own indirect functions.
 * Both outlive the result.
 */
struct plt *plt_new(struct elf_file *file, const struct symbol_table *functions);
void plt_free(struct plt *plt);

/* "NAME@plt", or no name. The stubs are read when an address first lies among them. */
struct symbol plt_stub_at(struct plt *plt, uint64_t address);
