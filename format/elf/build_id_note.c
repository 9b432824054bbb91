#include "format/elf/build_id_note.h"

#include <elf.h>
#include <fcntl.h>

#include "format/support/cursor.h"
#include "format/support/file.h"
#include "format/support/units.h"

struct build_id build_id_in_notes(struct bytes notes, uint64_t alignment)
{
    uint64_t padding_mask = alignment == 8 ? 7 : 3;

    for (struct cursor cursor = cursor_over(notes); cursor_left(&cursor);) {
        uint32_t owner_size = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct bytes owner = cursor_bytes(&cursor, owner_size);

        cursor_skip(&cursor, -cursor.offset & padding_mask);

        struct bytes id = cursor_bytes(&cursor, size);

        if (type == NT_GNU_BUILD_ID && bytes_equal(owner, (struct bytes){(const void *)"GNU", 4}))
            return build_id_from(id);
        cursor_skip(&cursor, -cursor.offset & padding_mask);
    }
    return (struct build_id){0};
}

struct build_id running_kernel_build_id(void)
{
    struct buffer notes = {0};

    read_file_at(AT_FDCWD, "/sys/kernel/notes", MIB, &notes);

    struct build_id id = build_id_in_notes(buffer_bytes(&notes), 4);

    buffer_free(&notes);
    return id;
}
