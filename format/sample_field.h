/*
 * Optional fields of a sample, such as a tracepoint's arguments or the address that faulted. An
 * event lists its own, so a new one needs no new version of the tape or the profile.
 */
#pragma once

#include "format/wire.h"

/* What a weight or a field counts. */
enum amount_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES, UNIT_END };

enum value_type { VALUE_UNSIGNED, VALUE_SIGNED, VALUE_ADDRESS, VALUE_TEXT };

/* Where the kernel's record has it. */
enum field_source {
    FIELD_FROM_RAW_DATA,     /* `size` bytes at `offset` of PERF_SAMPLE_RAW */
    FIELD_FROM_DATA_ADDRESS, /* PERF_SAMPLE_ADDR */
    /* Text in the raw data. The u32 at `offset` has its length above, and its place below. */
    FIELD_FROM_LOCATION,
    FIELD_FROM_RELATIVE_LOCATION, /* that place counts from the end of the u32 */
};

enum { SAMPLE_MAX_FIELDS = 16 };

struct sample_field {
    char *name;
    enum value_type type;
    enum amount_unit unit;
    enum field_source source;
    uint32_t offset, size;
};

/* A field's place in the list is its slot in a block of samples. */
typedef ARRAY(struct sample_field) sample_field_list;

extern const struct wire_schema sample_field_schema;

/* "ns", "bytes" or "events". A unit from a later release counts as events. */
const char *unit_name(enum amount_unit unit);

/* NULL if there is none. */
const struct sample_field *sample_field_named(const sample_field_list *fields, const char *name);
void sample_fields_free(sample_field_list *fields);

/* The part of a sample's raw data that holds the field's value; text ends before its terminator. */
struct bytes sample_field_bytes(const struct sample_field *field, struct bytes raw);
/* Sets all bytes of the raw data to 0 that none of the fields needs. */
void sample_fields_clear_rest(const sample_field_list *fields, uint8_t *raw, size_t size);

/* Of a sample that stands for `events` and is weighed by the field. What is negative weighs 0. */
uint64_t sample_field_weight(const struct sample_field *field, uint64_t value, uint64_t events);

/* Whether the lists have the same names, types and units in the same order. */
bool sample_fields_equal(const sample_field_list *a, const sample_field_list *b);
