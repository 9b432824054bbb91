/* How a code object of CPython is described, after its struct code_heading. */
#pragma once

enum { PYTHON_MAX_NAME_BYTES = 512, PYTHON_MAX_PATH_BYTES = 1024, PYTHON_MAX_TABLE_BYTES = 16384 };

/* The name, the path and the line table follow, as the interpreter keeps them. */
struct python_code {
    unsigned int first_line;
    unsigned short name_bytes, path_bytes, table_bytes;
    unsigned char name_width, path_width; /* bytes for each character: 1, 2 or 4 */
    unsigned char minor_version;          /* the earliest with this layout */
    unsigned char table_is_cut;
    unsigned char unused[2];
};
