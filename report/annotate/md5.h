/* MD5 (RFC 1321), which is what DWARF 5 knows a source file by. */
#pragma once

#include "format/support/buffer.h"

struct md5 {
    uint8_t bytes[16];
};

struct md5 md5_of(struct bytes data);
