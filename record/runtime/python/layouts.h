/* Where the release builds of CPython 3.8 to 3.14 keep what is read of them, in bytes. */
#pragma once

#include "record/runtime/interface/walker.h"

enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    TYPE_NAME = 24, /* the size of its objects follows */
    BYTES_DATA = 32,
    STRING_STATE = 32,
    STRING_WIDE_EXTRA = 24, /* before the data of one that is not ASCII, until 3.11; then 16 */
    OWNED_BY_C = 3,         /* and above, of a frame that only marks a call from C */
};

/* How a frame shows that a C call of the evaluator began with it. */
enum entry_kind {
    EACH_FRAME,   /* to 3.10 */
    ENTRY_FLAG,   /* 3.11 */
    ENTRY_MARKER, /* a frame without code, on the C stack, lies above it */
};

struct python_layout {
    __u8 minor_version;
    __u8 thread_id, thread_frame;
    /* If `has_c_frames`, `thread_frame` leads to a list with a node in each call of the evaluator.
     */
    __u8 has_c_frames, c_frame_current;
    __u8 frame_bytes, frame_previous, frame_code, frame_instruction, frame_entry, entry_kind;
    __u8 code_name, code_path, code_first_line, code_table;
    __u8 string_data;
    /* Their types state these sizes, which tell the versions apart. Instructions follow the code.
     */
    __u16 code_bytes, frame_object_bytes;
};

/* clang-format off */
WALK_TABLE struct python_layout python_layouts[] = {
    /*    thread   C frames  frame                               code              string  sizes */
    {8,   176, 24, 0, 0,     112, 24, 32, 104, 0,  EACH_FRAME,   112, 104, 40, 120,  48,   176, 368},
    {10,  176, 24, 0, 0,     104, 24, 32, 96,  0,  EACH_FRAME,   112, 104, 40, 120,  48,   176, 360},
    {11,  152, 56, 1, 8,     72,  48, 32, 56,  68, ENTRY_FLAG,   128, 112, 72, 136,  48,   184},
    {12,  136, 56, 1, 0,     72,  8,  0,  56,  70, ENTRY_MARKER, 128, 112, 68, 136,  40,   192},
    {13,  152, 72, 0, 0,     72,  8,  0,  56,  70, ENTRY_MARKER, 128, 112, 68, 136,  40,   200},
    {14,  152, 72, 0, 0,     80,  8,  0,  56,  74, ENTRY_MARKER, 128, 112, 68, 136,  40,   208},
};
/* clang-format on */

enum { PYTHON_LAYOUT_COUNT = sizeof python_layouts / sizeof *python_layouts };
