#include "record/bundle/elf/held_elf.h"

static bool read_held(const struct elf_source *source, uint64_t offset, size_t size,
                      struct bytes *bytes, struct error *err)
{
    return courier_read(source->context, source->file, offset, size, bytes, err);
}

bool held_elf_read(struct courier *courier, const struct held_file *file, struct elf_file *elf,
                   struct error *err)
{
    return elf_file_read(elf, &(struct elf_source){file->status.size, read_held, courier, file},
                         err);
}

bool held_elf_build_id(struct courier *courier, const struct held_file *file, struct build_id *id,
                       struct error *err)
{
    struct elf_file elf;
    bool ok = held_elf_read(courier, file, &elf, err);

    *id = elf.build_id;
    elf_file_free(&elf);
    return ok;
}
