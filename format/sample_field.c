#include "format/sample_field.h"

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
