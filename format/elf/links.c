#include "format/elf/links.h"

#include "format/support/text.h"

static struct cursor section_cursor(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section_named(file, name);

    return cursor_over(section ? section->stored : (struct bytes){0});
}

struct debug_link elf_debug_link(const struct elf_file *file)
{
    struct cursor cursor = section_cursor(file, ".gnu_debuglink");
    struct debug_link link = {path_base_name(cursor_string(&cursor))};

    cursor_skip(&cursor, -cursor.offset & 3);
    link.checksum = cursor_u32(&cursor);
    return link;
}

struct shared_link elf_alt_link(const struct elf_file *file)
{
    struct cursor cursor = section_cursor(file, ".gnu_debugaltlink");
    const char *path = cursor_string(&cursor);

    return (struct shared_link){path, build_id_from(cursor_bytes(&cursor, cursor_left(&cursor)))};
}
