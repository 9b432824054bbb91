/*
 * Structs to bytes and back, from a table of their fields. The encoding is that of Protocol
 * Buffers: numbered fields, zeros left out, unknown fields skipped. Decoding adds to what the
 * struct holds, so a large message may be cut between fields and spread over chunks.
 */
#pragma once

#include <stdio.h>

#include "format/build_id.h"
#include "format/support/memory_budget.h"

enum wire_type {
    WIRE_BOOL,
    WIRE_U32, /* also enums */
    WIRE_U64,
    WIRE_STRING,   /* char *. Never NULL after decoding; NULL encodes like "" */
    WIRE_BUFFER,   /* struct buffer */
    WIRE_BUILD_ID, /* struct build_id */
    WIRE_MESSAGE,  /* a struct inside the struct */
    WIRE_U32S,     /* u32_array */
    WIRE_U64S,     /* u64_array */
    WIRE_STRINGS,  /* string_array */
    WIRE_MESSAGES, /* ARRAY(struct) */
};

struct wire_field {
    uint32_t number;
    enum wire_type type;
    size_t offset;
    const char *name;
    const struct wire_schema *schema; /* of WIRE_MESSAGE and WIRE_MESSAGES */
};

struct wire_schema {
    size_t struct_size;
    const struct wire_field *fields;
    size_t field_count;
};

/* Rows of a table for the struct that WIRE_STRUCT is defined as. */
#define WIRE_FIELD(number, type, member)                                                           \
    {                                                                                              \
        number, WIRE_##type, offsetof(WIRE_STRUCT, member), #member, NULL                          \
    }
#define WIRE_NESTED(number, type, member, schema)                                                  \
    {                                                                                              \
        number, WIRE_##type, offsetof(WIRE_STRUCT, member), #member, &(schema)                     \
    }
#define WIRE_SCHEMA(fields)                                                                        \
    {                                                                                              \
        sizeof(WIRE_STRUCT), fields, COUNT_OF(fields)                                              \
    }

/* Appends the message. */
void wire_encode(const struct wire_schema *schema, const void *message, struct buffer *out);

/*
 * Encodes into `out`, and calls `flush` whenever that holds `piece_bytes` or more, and at the end.
 * Each piece is a message by itself. Stops with false when `flush` does.
 */
bool wire_encode_pieces(const struct wire_schema *schema, const void *message, size_t piece_bytes,
                        bool (*flush)(void *context, struct bytes piece), void *context);

/*
 * Decodes into `message`, which starts zeroed and needs wire_free() even after a failure. What it
 * allocates is taken from `*budget_bytes`, and it fails rather than exceed that.
 */
bool wire_decode(const struct wire_schema *schema, struct bytes bytes, void *message,
                 size_t *budget_bytes, struct error *err);

/* Frees what the message points to, and zeroes it. */
void wire_free(const struct wire_schema *schema, void *message);

/* A deep copy into `copy`, which starts zeroed. */
void wire_copy(const struct wire_schema *schema, const void *message, void *copy);

/* One line for each field that is not zero. */
void wire_print(const struct wire_schema *schema, const void *message, int indent, FILE *out);
