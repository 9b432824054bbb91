/* The content of sections that may be compressed. Memory follows the data, not its claimed size. */
#pragma once

#include "format/elf/elf_file.h"

/* Uncompressed, and empty if `section` is NULL. Any thread may ask. */
struct bytes elf_file_content(struct elf_file *file, struct elf_section *section);
struct bytes elf_file_content_of(struct elf_file *file, const char *name);
/* Frees the memory behind a compressed section's content, which no thread may be using. */
void elf_file_drop_content(struct elf_file *file, const char *name);

/* Fills `out`, which is empty at first, and again after a failure. */
bool unpack_xz(struct bytes packed, struct buffer *out);
