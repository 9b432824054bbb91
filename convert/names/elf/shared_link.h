/* The link to the file that dwz moved shared DWARF to, in GNU's form or in that of DWARF 5. */
#pragma once

#include "format/elf/links.h"

struct shared_link elf_shared_link(struct elf_file *file);
/* The id by which such links know `file`. */
struct build_id elf_shared_id(struct elf_file *file);
