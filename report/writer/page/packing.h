/* Bulk data in the form that the page unpacks: gzip, in base64. */
#pragma once

#include <jansson.h>

#include "format/support/buffer.h"

json_t *page_pack(struct bytes bytes) NEVER_NULL;

/* Appends `count`, and then `value` for each `index` below it, for a ColumnReader of data.js. */
#define put_column(out, index, count, value)                                                       \
    ({                                                                                             \
        buffer_put_varint(out, count);                                                             \
        for (size_t index = 0; (index) < (count);                                                  \
             (index)++) /* NOLINT(bugprone-macro-parentheses) */                                   \
            buffer_put_varint(out, value);                                                         \
    })
