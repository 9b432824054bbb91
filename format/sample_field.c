#include "format/sample_field.h"

#include "format/support/cursor.h"
#include "format/support/text.h"

#define WIRE_STRUCT struct sample_field
static const struct wire_field field_fields[] = {
    WIRE_FIELD(1, STRING, name), WIRE_FIELD(2, U32, type),   WIRE_FIELD(3, U32, unit),
    WIRE_FIELD(4, U32, source),  WIRE_FIELD(5, U32, offset), WIRE_FIELD(6, U32, size),
};
const struct wire_schema sample_field_schema = WIRE_SCHEMA(field_fields);
#undef WIRE_STRUCT

const char *unit_name(enum amount_unit unit)
{
    return unit == UNIT_NANOSECONDS ? "ns" : unit == UNIT_BYTES ? "bytes" : "events";
}

const struct sample_field *sample_field_named(const sample_field_list *fields, const char *name)
{
    array_each (field, fields)
        if (same_string(field->name, name))
            return field;
    return NULL;
}

void sample_fields_free(sample_field_list *fields)
{
    array_each (field, fields)
        free(field->name);
    array_free(fields);
}

static bool is_located(const struct sample_field *field)
{
    return field->source == FIELD_FROM_LOCATION || field->source == FIELD_FROM_RELATIVE_LOCATION;
}

struct bytes sample_field_bytes(const struct sample_field *field, struct bytes raw)
{
    struct cursor cursor = cursor_over(raw);
    size_t size = field->source == FIELD_FROM_RAW_DATA ? field->size : 0;

    cursor_seek(&cursor, field->offset);
    if (is_located(field)) {
        uint32_t location = cursor_u32(&cursor);

        size = location >> 16;
        cursor_seek(&cursor, (location & 0xffff) +
                                 (field->source == FIELD_FROM_LOCATION ? 0 : cursor.offset));
    }

    struct bytes value = cursor_bytes(&cursor, size);

    if (cursor.failed || !value.size)
        return (struct bytes){0};
    if (field->type == VALUE_TEXT)
        value.size = strnlen((const char *)value.data, value.size);
    return value;
}

void sample_fields_clear_rest(const sample_field_list *fields, uint8_t *raw, size_t size)
{
    struct bytes kept[2 * SAMPLE_MAX_FIELDS];
    size_t count = 0;

    for (size_t i = 0; i < MIN(fields->count, SAMPLE_MAX_FIELDS); i++) {
        struct sample_field location = {.offset = fields->items[i].offset,
                                        .size = sizeof(uint32_t)};

        kept[count++] = sample_field_bytes(&fields->items[i], (struct bytes){raw, size});
        if (is_located(&fields->items[i]))
            kept[count++] = sample_field_bytes(&location, (struct bytes){raw, size});
    }
    /* Each round clears up to the nearest part that is kept, and steps over that. */
    for (size_t done = 0; done < size;) {
        size_t start = size, end = size;

        for (size_t i = 0; i < count; i++) {
            size_t offset = kept[i].size ? (size_t)(kept[i].data - raw) : size;

            if (offset + kept[i].size > done && offset < start) {
                start = offset;
                end = offset + kept[i].size;
            }
        }
        if (start > done)
            memset(raw + done, 0, start - done);
        done = end;
    }
}

uint64_t sample_field_weight(const struct sample_field *field, uint64_t value, uint64_t events)
{
    /* A size such as (size_t)-1 would wrap the sums around, and no real one comes near this. */
    const uint64_t max_weight = UINT64_C(1) << 48;
    uint64_t weight;

    if (field->type == VALUE_TEXT || __builtin_mul_overflow(value, events, &weight))
        return 0;
    return weight <= max_weight ? weight : 0;
}

bool sample_fields_equal(const sample_field_list *a, const sample_field_list *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        const struct sample_field *x = &a->items[i], *y = &b->items[i];

        if (!same_string(x->name, y->name) || x->type != y->type || x->unit != y->unit)
            return false;
    }
    return true;
}
