/* Names for the code that a vdso's entry points jump to. */
#pragma once

#include "convert/names/symbols/symbol_table.h"
#include "format/elf/elf_file.h"

/*
 * In many x86-64 kernels, __vdso_clock_gettime is a single jump to a body whose symbol was
 * stripped. This gives the body the entry point's name. `functions` is finished before and after.
 */
void vdso_name_bodies(const struct elf_file *file, struct symbol_table *functions);
