/*
 * Reading CPython's code objects. Any pointer may be garbage, so each object must show its type
 * before a byte of it is sent. Code is known by a hash of what it says, never by its address: that
 * is used again as soon as the code is freed, often with its strings in their old places too.
 */
#pragma once

#include "format/interpreted/python_code.h"
#include "record/runtime/interface/walker.h"
#include "record/runtime/python/layouts.h"

/* Of a line table, its length and this many bytes are hashed. */
enum { HASHED_TABLE_BYTES = 64 };
enum { LIKELY_NAME_BYTES = 80, LIKELY_PATH_BYTES = 144, CODE_READ_BYTES = 144 };
enum { MAX_DATA_OFFSET = 72, OBJECT_ROOM = 264 };

enum python_type { TYPE_CODE, TYPE_FRAME, TYPE_STRING, TYPE_BYTES, TYPE_END };

WALK_TABLE union {
    char text[sizeof(__u64)];
    __u64 word;
} python_type_names[TYPE_END] = {{"code"}, {"frame"}, {"str"}, {"bytes"}};

/* The content of a string or of bytes, in the target. */
struct python_text {
    __u64 object, data, hash;
    __u32 size, width;
};

struct python_reader {
    struct python_layout layout;
    __u64 types[TYPE_END]; /* those that were seen in this sample */
    __u64 code, code_hash; /* the last that was read */
    struct python_text name, path, table;
    __u8 code_object[OBJECT_ROOM];
    __u64 text_hash, text_object[(MAX_DATA_OFFSET + PYTHON_MAX_PATH_BYTES) / sizeof(__u64) + 1];
};

SCRATCH(python_reader, struct python_reader)

#define FIELD(type, object, offset) (*(const type *)&(object)[(offset) & (256 - sizeof(type))])

/* Clears the bytes from the first that is zero. */
static __always_inline __u64 up_to_zero(__u64 text)
{
    __u64 zeros = (text - 0x0101010101010101) & ~text & 0x8080808080808080;

    return text & ((zeros & -zeros) - 1);
}

WALK_FUNCTION int python_type_is(__u64 address, enum python_type type)
{
    struct python_reader *reader = python_reader();
    __u64 name_and_size[2], name = 0;

    if (!reader || !address)
        return 0;

    __u64 index = BOUNDED(type, TYPE_END - 1);

    if (!read_user(name_and_size, sizeof name_and_size, address + TYPE_NAME) ||
        !read_user(&name, sizeof name, name_and_size[0]) ||
        up_to_zero(name) != python_type_names[index].word ||
        (type == TYPE_CODE && name_and_size[1] != reader->layout.code_bytes) ||
        (type == TYPE_FRAME && name_and_size[1] != reader->layout.frame_object_bytes))
        return 0;
    reader->types[index] = address;
    return 1;
}

static __always_inline int has_type(const struct python_reader *reader, __u64 address,
                                    enum python_type type)
{
    return address && (address == reader->types[type] || python_type_is(address, type));
}

/* Each read costs as much as all else that is done for an object, so most get one, of a likely
 * size. */
static __always_inline __u64 read_start(struct python_reader *reader, __u64 object,
                                        __u64 likely_bytes, __u64 least_bytes)
{
    if (read_user(reader->text_object, likely_bytes, object))
        return likely_bytes;
    return read_user(reader->text_object, least_bytes, object) ? least_bytes : 0;
}

/* The hash goes to `text_hash`, as a global function of an older kernel can return only an int. */
WALK_FUNCTION int python_hash_text(__u64 object, __u32 read_bytes, __u32 offset, __u32 size)
{
    struct python_reader *reader = python_reader();

    if (!reader)
        return 0;

    __u64 start = BOUNDED(offset, MAX_DATA_OFFSET), bytes = BOUNDED(size, PYTHON_MAX_PATH_BYTES);
    __u64 *words = &reader->text_object[start / sizeof *words], hash = 0;

    if (start + bytes > read_bytes && !read_user(words, bytes, object + start))
        return 0;
    words[bytes / sizeof hash] &= (1ULL << bytes % sizeof hash * 8) - 1;
    for (__u64 i = 0; i < PYTHON_MAX_PATH_BYTES / sizeof hash && i * sizeof hash < bytes; i++)
        hash = mix(hash, words[i]);
    reader->text_hash = hash;
    return 1;
}

/* The frames of one sample are all alive, so within it an address stands for its content. */
static __always_inline int read_string(struct python_reader *reader, __u64 object,
                                       __u64 likely_bytes, __u64 most_bytes,
                                       struct python_text *text)
{
    const __u64 *head = reader->text_object;

    if (object == text->object)
        return text->width != 0;
    *text = (struct python_text){object};

    __u64 read_bytes = read_start(reader, object, likely_bytes, STRING_STATE + sizeof *head);

    if (!read_bytes || !has_type(reader, head[OBJECT_TYPE / 8], TYPE_STRING))
        return 0;

    __u64 state = head[STRING_STATE / 8], width = state >> 2 & 7;
    __u64 length = head[OBJECT_LENGTH / 8], offset = reader->layout.string_data;
    __u64 is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;

    if (!is_compact || (width != 1 && width != 2 && width != 4))
        return 0;
    if (!is_ascii)
        offset += reader->layout.minor_version <= 11 ? STRING_WIDE_EXTRA : 16;
    text->data = object + offset;
    text->size = length < most_bytes && length * width < most_bytes ? length * width : most_bytes;
    if (!python_hash_text(object, read_bytes, offset, text->size))
        return 0;
    text->hash = mix(reader->text_hash, text->size << 3 | width);
    text->width = width;
    return 1;
}

/* A table in a page that was never touched cannot be read. The function then has no lines. */
static __always_inline void read_table(struct python_reader *reader, __u64 object)
{
    const __u64 *head = reader->text_object;
    __u64 read_bytes = read_start(reader, object, BYTES_DATA + HASHED_TABLE_BYTES, BYTES_DATA);
    __u32 size = head[OBJECT_LENGTH / 8];

    reader->table = (struct python_text){object, object + BYTES_DATA};
    if (!read_bytes || !has_type(reader, head[OBJECT_TYPE / 8], TYPE_BYTES) ||
        !python_hash_text(object, read_bytes, BYTES_DATA,
                          size < HASHED_TABLE_BYTES ? size : HASHED_TABLE_BYTES))
        return;
    reader->table.size = size;
    reader->table.width = 1;
    reader->table.hash = mix(reader->text_hash, size);
}

/* Sets `code` and `code_hash`. */
WALK_FUNCTION int python_read_code(__u64 address)
{
    struct python_reader *reader = python_reader();

    if (!reader)
        return 0;

    const struct python_layout *layout = &reader->layout;
    const __u8 *code = reader->code_object;

    reader->code = 0;
    if (!read_user(reader->code_object, CODE_READ_BYTES, address) ||
        !has_type(reader, FIELD(__u64, code, OBJECT_TYPE), TYPE_CODE) ||
        !read_string(reader, FIELD(__u64, code, layout->code_name), LIKELY_NAME_BYTES,
                     PYTHON_MAX_NAME_BYTES, &reader->name) ||
        !read_string(reader, FIELD(__u64, code, layout->code_path), LIKELY_PATH_BYTES,
                     PYTHON_MAX_PATH_BYTES, &reader->path))
        return 0;
    read_table(reader, FIELD(__u64, code, layout->code_table));
    reader->code = address;
    reader->code_hash =
        mix(mix(mix(mix(layout->minor_version, reader->name.hash), reader->path.hash),
                reader->table.hash),
            FIELD(__u32, code, layout->code_first_line));
    return 1;
}

/* Fills in `code_message` for the code that was last read. */
WALK_FUNCTION int python_describe_code(void)
{
    const struct python_reader *reader = python_reader();
    struct code_message *message = code_message();

    if (!reader || !message)
        return 0;

    struct python_code *code = (struct python_code *)message->rest;
    __u8 *name = message->rest + sizeof *code;
    __u64 name_bytes = BOUNDED(reader->name.size, PYTHON_MAX_NAME_BYTES);
    __u64 path_bytes = BOUNDED(reader->path.size, PYTHON_MAX_PATH_BYTES);
    __u64 table_bytes = BOUNDED(reader->table.size, PYTHON_MAX_TABLE_BYTES);

    if (!read_user(name, name_bytes, reader->name.data) ||
        !read_user(name + name_bytes, path_bytes, reader->path.data))
        return 0;
    if (!read_user(name + name_bytes + path_bytes, table_bytes, reader->table.data))
        table_bytes = 0;
    *code = (struct python_code){
        FIELD(__u32, reader->code_object, reader->layout.code_first_line),
        name_bytes,
        path_bytes,
        table_bytes,
        reader->name.width,
        reader->path.width,
        reader->layout.minor_version,
        !reader->table.width || table_bytes < reader->table.size,
    };
    begin_code_message(message, reader->code_hash, INTERPRETER_CPYTHON);
    message->heading.size = sizeof *code + name_bytes + path_bytes + table_bytes;
    return 1;
}
