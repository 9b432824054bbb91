/* Reads the output of workloads/line_tables.py, and prints how many lines conv gets right, of how
 * many. */
#include <fcntl.h>
#include <stdio.h>

#include "convert/runtime/python/python_code.h"
#include "format/support/cursor.h"
#include "format/support/file.h"

int main(int argc, char **argv)
{
    struct buffer input = {0};
    struct interner texts = {0};
    size_t right = 0, all = 0;

    if (argc != 2 || !read_file_at(AT_FDCWD, argv[1], SIZE_MAX / 2, &input))
        return EXIT_FAILURE;
    for (struct cursor cursor = cursor_over(buffer_bytes(&input)); cursor_left(&cursor);) {
        uint32_t size = cursor_u32(&cursor), count = cursor_u32(&cursor);
        struct bytes description = cursor_bytes(&cursor, size);

        for (uint32_t place = 1; place <= count; place++, all++) {
            struct source_frame frame = {0};
            uint32_t line = cursor_u32(&cursor);

            right += python_code_describe(description, place, &texts, &frame) && frame.line == line;
        }
    }
    printf("%zu %zu\n", right, all);
    interner_free(&texts);
    buffer_free(&input);
    return EXIT_SUCCESS;
}
