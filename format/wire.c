#include "format/wire.h"

#include <inttypes.h>

#include "format/support/cursor.h"
#include "format/support/text.h"

enum { TAG_VARINT = 0, TAG_FIXED64 = 1, TAG_LENGTH = 2, TAG_FIXED32 = 5 };

/* What malloc takes beside the bytes that are asked for. */
enum { ALLOCATION_OVERHEAD_BYTES = 32 };

/* Every ARRAY has this layout. */
struct any_array {
    char *items;
    size_t count, capacity;
} __attribute__((may_alias));

#define each_field(field, schema)                                                                  \
    for (const struct wire_field *(field) = (schema)->fields;                                      \
         (field) < (schema)->fields + (schema)->field_count; (field)++)

static bool is_number(enum wire_type type)
{
    return type == WIRE_BOOL || type == WIRE_U32 || type == WIRE_U64;
}

static bool is_repeated(enum wire_type type)
{
    return type >= WIRE_U32S;
}

/* The type of one item of a field. */
static enum wire_type item_type(const struct wire_field *field)
{
    static const enum wire_type items[] = {WIRE_U32, WIRE_U64, WIRE_STRING, WIRE_MESSAGE};

    return is_repeated(field->type) ? items[field->type - WIRE_U32S] : field->type;
}

static size_t item_size(const struct wire_field *field)
{
    static const size_t sizes[] = {sizeof(uint32_t), sizeof(uint64_t), sizeof(char *)};

    return field->type == WIRE_MESSAGES ? field->schema->struct_size
                                        : sizes[field->type - WIRE_U32S];
}

/* A field that is not repeated has one item. */
static size_t item_count(const struct wire_field *field, const void *message)
{
    const struct any_array *array = (const void *)((const char *)message + field->offset);

    return is_repeated(field->type) ? array->count : 1;
}

static void *item_at(const struct wire_field *field, const void *message, size_t index)
{
    char *member = (char *)message + field->offset;

    if (!is_repeated(field->type))
        return member;
    return ((struct any_array *)member)->items + index * item_size(field);
}

static uint64_t number_of(enum wire_type type, const void *item)
{
    if (type == WIRE_BOOL)
        return *(const bool *)item;
    return type == WIRE_U32 ? *(const uint32_t *)item : *(const uint64_t *)item;
}

static struct bytes bytes_of(enum wire_type type, const void *item)
{
    if (type == WIRE_BUFFER)
        return buffer_bytes(item);
    if (type == WIRE_BUILD_ID)
        return build_id_bytes(item);

    const char *text = or_empty(*(char *const *)item);

    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* A length comes before its content, and is known only after it: one byte is left for it. */
static size_t begin_length(const struct wire_field *field, struct buffer *out)
{
    buffer_put_varint(out, (uint64_t)field->number << 3 | TAG_LENGTH);
    buffer_put_u8(out, 0);
    return out->size;
}

static void end_length(struct buffer *out, size_t start)
{
    size_t length = out->size - start, extra = 0;

    for (size_t rest = length >> 7; rest; rest >>= 7)
        extra++;
    if (extra) {
        buffer_room(out, extra);
        memmove(out->data + start + extra, out->data + start, length);
        out->size += extra;
    }
    for (size_t i = 0; i <= extra; i++, length >>= 7)
        out->data[start - 1 + i] = (uint8_t)((length & 0x7f) | (i < extra ? 0x80 : 0));
}

static void encode_numbers(const struct wire_field *field, const void *message, struct buffer *out)
{
    size_t count = item_count(field, message);

    if (is_repeated(field->type) && count) {
        size_t start = begin_length(field, out);

        for (size_t i = 0; i < count; i++)
            buffer_put_varint(out, number_of(item_type(field), item_at(field, message, i)));
        end_length(out, start);
    } else if (count && number_of(field->type, item_at(field, message, 0))) {
        buffer_put_varint(out, (uint64_t)field->number << 3 | TAG_VARINT);
        buffer_put_varint(out, number_of(field->type, item_at(field, message, 0)));
    }
}

static void encode_item(const struct wire_field *field, const void *item, struct buffer *out)
{
    size_t before = out->size, start = begin_length(field, out);

    if (item_type(field) == WIRE_MESSAGE) {
        wire_encode(field->schema, item, out);
    } else {
        struct bytes bytes = bytes_of(item_type(field), item);

        buffer_put(out, bytes.data, bytes.size);
    }
    if (out->size == start && !is_repeated(field->type))
        out->size = before;
    else
        end_length(out, start);
}

struct piece_sink {
    size_t piece_bytes;
    bool (*flush)(void *context, struct bytes piece);
    void *context;
};

static bool encode(const struct wire_schema *schema, const void *message, struct buffer *out,
                   const struct piece_sink *sink)
{
    each_field (field, schema) {
        if (is_number(item_type(field))) {
            encode_numbers(field, message, out);
            continue;
        }
        for (size_t i = 0; i < item_count(field, message); i++) {
            if (sink && out->size >= sink->piece_bytes) {
                if (!sink->flush(sink->context, buffer_bytes(out)))
                    return false;
                out->size = 0;
            }
            encode_item(field, item_at(field, message, i), out);
        }
    }
    return true;
}

void wire_encode(const struct wire_schema *schema, const void *message, struct buffer *out)
{
    encode(schema, message, out, NULL);
}

bool wire_encode_pieces(const struct wire_schema *schema, const void *message, size_t piece_bytes,
                        bool (*flush)(void *context, struct bytes piece), void *context)
{
    struct piece_sink sink = {piece_bytes, flush, context};
    struct buffer out = {0};
    bool ok = encode(schema, message, &out, &sink) && flush(context, buffer_bytes(&out));

    buffer_free(&out);
    return ok;
}

/* Where the next value of `field` goes; NULL if there is no budget for it. */
static void *next_item(const struct wire_field *field, void *message, size_t *budget_bytes,
                       struct error *err)
{
    if (!is_repeated(field->type))
        return item_at(field, message, 0);

    struct any_array *array = (void *)((char *)message + field->offset);
    size_t size = item_size(field), capacity = array->capacity;

    if (!budget_spend(budget_bytes, size, err))
        return NULL;
    array->items = array_grow(array->items, &array->capacity, array->count + 1, size);
    if (!capacity &&
        !budget_spend(budget_bytes, array->capacity * size + ALLOCATION_OVERHEAD_BYTES, err))
        return NULL;
    return memset(array->items + array->count++ * size, 0, size);
}

static bool decode_number(const struct wire_field *field, uint64_t value, void *message,
                          size_t *budget_bytes, struct error *err)
{
    void *item = next_item(field, message, budget_bytes, err);

    if (!item)
        return false;
    if (item_type(field) == WIRE_BOOL)
        *(bool *)item = value != 0;
    else if (item_type(field) == WIRE_U64)
        *(uint64_t *)item = value;
    else if (value <= UINT32_MAX)
        *(uint32_t *)item = (uint32_t)value;
    else
        return fail(err, "%s is too large", field->name);
    return true;
}

static bool decode_bytes(const struct wire_field *field, struct bytes bytes, void *message,
                         size_t *budget_bytes, struct error *err)
{
    enum wire_type type = item_type(field);

    if (is_number(type)) {
        struct cursor packed = cursor_over(bytes);

        while (cursor_left(&packed))
            if (!decode_number(field, cursor_varint(&packed), message, budget_bytes, err))
                return false;
        return !packed.failed || fail(err, "%s is cut short", field->name);
    }

    void *item = next_item(field, message, budget_bytes, err);

    if (!item)
        return false;
    if (type == WIRE_MESSAGE)
        return wire_decode(field->schema, bytes, item, budget_bytes, err);
    if (type == WIRE_BUILD_ID) {
        *(struct build_id *)item = build_id_from(bytes);
        return true;
    }
    if (!budget_spend(budget_bytes, bytes.size + ALLOCATION_OVERHEAD_BYTES, err))
        return false;
    if (type == WIRE_BUFFER) {
        ((struct buffer *)item)->size = 0;
        buffer_put(item, bytes.data, bytes.size);
    } else {
        free(*(char **)item);
        *(char **)item = string_copy_n((const char *)bytes.data, bytes.size);
    }
    return true;
}

static const struct wire_field *field_numbered(const struct wire_schema *schema, uint64_t number)
{
    /* Tables count from 1, so the first guess is nearly always right. */
    if (number - 1 < schema->field_count && schema->fields[number - 1].number == number)
        return &schema->fields[number - 1];
    each_field (field, schema)
        if (field->number == number)
            return field;
    return NULL;
}

/* Gives "" to each string that was left out. */
static bool fill_strings(const struct wire_schema *schema, void *message, size_t *budget_bytes,
                         struct error *err)
{
    each_field (field, schema) {
        void *item = (char *)message + field->offset;

        if (field->type == WIRE_MESSAGE && !fill_strings(field->schema, item, budget_bytes, err))
            return false;
        if (field->type == WIRE_STRING && !*(char **)item) {
            if (!budget_spend(budget_bytes, ALLOCATION_OVERHEAD_BYTES, err))
                return false;
            *(char **)item = string_copy("");
        }
    }
    return true;
}

bool wire_decode(const struct wire_schema *schema, struct bytes bytes, void *message,
                 size_t *budget_bytes, struct error *err)
{
    struct cursor cursor = cursor_over(bytes);

    while (cursor_left(&cursor)) {
        uint64_t key = cursor_varint(&cursor), tag = key & 7;
        const struct wire_field *field = field_numbered(schema, key >> 3);
        bool ok = true;

        if (tag == TAG_LENGTH) {
            struct bytes content = cursor_bytes(&cursor, cursor_varint(&cursor));

            ok = !field || decode_bytes(field, content, message, budget_bytes, err);
        } else if (tag == TAG_VARINT && (!field || is_number(item_type(field)))) {
            uint64_t value = cursor_varint(&cursor);

            ok = !field || decode_number(field, value, message, budget_bytes, err);
        } else if (!field && (tag == TAG_FIXED64 || tag == TAG_FIXED32)) {
            cursor_skip(&cursor, tag == TAG_FIXED64 ? 8 : 4);
        } else {
            cursor.failed = true;
        }
        if (!ok)
            return false;
    }
    if (cursor.failed)
        return fail(err, "a message is malformed at byte %zu of %zu", cursor.offset, bytes.size);
    return fill_strings(schema, message, budget_bytes, err);
}

void wire_free(const struct wire_schema *schema, void *message)
{
    each_field (field, schema) {
        enum wire_type type = item_type(field);

        for (size_t i = 0; !is_number(type) && i < item_count(field, message); i++) {
            void *item = item_at(field, message, i);

            if (type == WIRE_STRING)
                free(*(char **)item);
            else if (type == WIRE_BUFFER)
                buffer_free(item);
            else if (type == WIRE_MESSAGE)
                wire_free(field->schema, item);
        }
        if (is_repeated(field->type))
            free(((struct any_array *)((char *)message + field->offset))->items);
    }
    memset(message, 0, schema->struct_size);
}

void wire_copy(const struct wire_schema *schema, const void *message, void *copy)
{
    struct buffer encoded = {0};
    size_t budget_bytes = SIZE_MAX;
    struct error impossible;

    wire_encode(schema, message, &encoded);
    wire_decode(schema, buffer_bytes(&encoded), copy, &budget_bytes, &impossible);
    buffer_free(&encoded);
}

static void format_item(const struct wire_field *field, const void *item, struct buffer *text)
{
    enum wire_type type = item_type(field);

    if (is_number(type)) {
        uint64_t value = number_of(type, item);
        bool is_time = ends_with(field->name, "_ns");

        if (value || is_repeated(field->type))
            buffer_printf(text, value > UINT32_MAX && !is_time ? " 0x%" PRIx64 : " %" PRIu64,
                          value);
        return;
    }

    struct bytes bytes = bytes_of(type, item);

    if (!bytes.size && !is_repeated(field->type))
        return;
    buffer_put_u8(text, ' ');
    if (type == WIRE_STRING) {
        buffer_put_u8(text, '"');
        text_put_printable(text, (const char *)bytes.data);
        buffer_put_u8(text, '"');
    } else if (bytes.size <= BUILD_ID_MAX_BYTES) {
        buffer_put_hex(text, bytes);
    } else {
        buffer_printf(text, "(%zu bytes)", bytes.size);
    }
}

void wire_print(const struct wire_schema *schema, const void *message, int indent, FILE *out)
{
    struct buffer text = {0};

    each_field (field, schema) {
        text.size = 0;
        for (size_t i = 0; i < item_count(field, message); i++) {
            if (item_type(field) != WIRE_MESSAGE) {
                format_item(field, item_at(field, message, i), &text);
                continue;
            }
            fprintf(out, "%*s%s:\n", indent, "", field->name);
            wire_print(field->schema, item_at(field, message, i), indent + 2, out);
        }
        if (text.size)
            fprintf(out, "%*s%s:%s\n", indent, "", field->name, buffer_string(&text));
    }
    buffer_free(&text);
}
