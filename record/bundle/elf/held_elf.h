/* ELF files that a courier holds. */
#pragma once

#include "record/bundle/access/courier.h"
#include "record/bundle/elf/elf_file.h"

/* `elf` reads through `file`, which must not move. It needs elf_file_free() in any case. */
bool held_elf_read(struct courier *courier, const struct held_file *file, struct elf_file *elf,
                   struct error *err);
/* `id` is empty if there is none, and after a failure. */
bool held_elf_build_id(struct courier *courier, const struct held_file *file, struct build_id *id,
                       struct error *err);
