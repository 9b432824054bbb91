/* Telling builds apart that share a build id, without reading all their code. */
#pragma once

#include "format/elf/elf_file.h"

/*
 * The XXH64 of the address and size of .text, and of 16 runs of 4 KiB spread evenly over it. Tools
 * such as strip and patchelf do not change it. 0 if the file does not hold that section.
 */
uint64_t elf_code_hash(const struct elf_file *file);
