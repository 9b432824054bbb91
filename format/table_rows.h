/* Single rows of a profile's tables, as messages by themselves. */
#pragma once

#include "format/profile.h"

static inline const struct wire_schema *table_row_schema(size_t table_offset)
{
    const struct wire_field *field = profile_schema.fields;

    while (field->offset != table_offset)
        field++;
    return field->schema;
}

#define ROW_SCHEMA(table) table_row_schema(offsetof(struct profile, table))
