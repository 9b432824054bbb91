#include "convert/names/elf/shared_link.h"

#include "convert/names/elf/unpack.h"

/* DWARF 5's .debug_sup is in both files, with a flag for the shared one. */
static struct shared_link standard_link(struct elf_file *file, bool in_shared_file)
{
    struct cursor cursor = cursor_over(elf_file_content_of(file, ".debug_sup"));

    cursor_u16(&cursor); /* version */
    if (cursor_u8(&cursor) != in_shared_file)
        return (struct shared_link){""};

    const char *path = cursor_string(&cursor);

    return (struct shared_link){path, build_id_from(cursor_bytes(&cursor, cursor_varint(&cursor)))};
}

struct shared_link elf_shared_link(struct elf_file *file)
{
    struct shared_link link = elf_alt_link(file);

    return link.id.size ? link : standard_link(file, false);
}

struct build_id elf_shared_id(struct elf_file *file)
{
    return file->build_id.size ? file->build_id : standard_link(file, true).id;
}
