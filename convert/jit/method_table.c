#include "convert/jit/method_table.h"

#include "format/jitdump.h"
#include "format/support/cursor.h"

/* No method of a class file can have more. */
enum { MAX_LINES = 1 << 16 };

/* Its sign is in the lowest bit. The result is added modulo 2^64. */
static uint64_t read_difference(struct cursor *cursor)
{
    return unzigzag(cursor_varint(cursor));
}

static const struct jit_method *method_numbered(const struct method_table *table, uint64_t number)
{
    uint32_t link = id_map_get(&table->index_by_number, number, 0);

    return link ? table->methods.items[link - 1] : NULL;
}

static void read_bytecodes(struct cursor *body, uint64_t handle, struct jit_method *method)
{
    method->bytecode_size = (uint32_t)cursor_varint(body);
    method->bytecodes = method->bytecode_size ? handle + read_difference(body) : 0;

    uint64_t count = cursor_varint(body);
    size_t start = body->offset;

    body->failed |= count > MAX_LINES || method->bytecodes > UINT64_MAX - UINT32_MAX;
    for (uint64_t i = 0; i < 2 * count && !body->failed; i++)
        cursor_varint(body);
    method->lines = (struct bytes){body->data + start, body->offset - start};
}

bool method_table_read_methods(struct method_table *table, struct jit_source *source,
                               struct bytes record, uint64_t stamp)
{
    struct cursor body = cursor_over(record);
    bool are_late = cursor_varint(&body) & JITDUMP_METHODS_ARE_LATE;
    const char *prefix = cursor_string(&body), *file = cursor_string(&body);

    for (uint64_t handle = 0; cursor_left(&body);) {
        uint64_t number = cursor_varint(&body);

        handle += read_difference(&body);

        struct jit_method method = {prefix, cursor_string(&body), file};
        struct jit_code code = {handle, 1, string_bytes(method.name)};
        const struct jit_method *moved = code.name.size ? NULL : method_numbered(table, number);

        if (code.name.size)
            read_bytecodes(&body, handle, &method);
        if (body.failed || (!code.name.size && !moved))
            continue;
        if (moved) {
            method = (struct jit_method){moved->prefix, moved->name, moved->file};
            code.name = string_bytes(method.name);
        }
        code.method = memory_copy(&method, sizeof method);
        array_push(&source->methods, (struct jit_method *)code.method);
        if (!moved) {
            array_push(&table->methods, code.method);
            id_map_set(&table->index_by_number, number, 0, (uint32_t)table->methods.count);
        }
        if (!handle || handle == UINT64_MAX)
            continue;
        jit_source_claim(source, &code);
        array_push(&source->placements, jit_placement_at(stamp, code));
        array_last(&source->placements)->is_punctual = !are_late;
    }
    return !body.failed;
}

/* Each range has the scope of the one before, less some inner frames, and with some new ones. */
static void read_ranges(const struct method_table *table, struct cursor *body, uint64_t size,
                        struct jit_scopes *scopes)
{
    uint32_t scope = 0;

    for (uint64_t end = 0; cursor_left(body);) {
        uint64_t length = cursor_varint(body), left = cursor_varint(body);

        for (; left && scope; left--)
            scope = scopes->scopes.items[scope - 1].outer;
        for (uint64_t entered = cursor_varint(body); entered && !body->failed; entered--) {
            const struct jit_method *method = method_numbered(table, cursor_varint(body));

            array_push(&scopes->scopes,
                       (struct jit_scope){method, (uint32_t)cursor_varint(body), scope});
            scope = (uint32_t)scopes->scopes.count;
        }
        body->failed |= left || length > MIN(size, UINT32_MAX) - end;
        end += length;
        array_push(&scopes->ranges, (struct jit_range){(uint32_t)end, scope});
    }
}

bool method_table_read_scopes(const struct method_table *table, struct jit_source *source,
                              struct bytes record, struct jit_code *code)
{
    struct cursor body = cursor_over(record);
    struct jit_scopes *scopes = NEW(struct jit_scopes);

    array_push(&source->scopes, scopes);
    cursor_u64(&body); /* the code's address */
    scopes->machine = source->machine;
    scopes->notes = cursor_bytes(&body, cursor_varint(&body));
    read_ranges(table, &body, code->size, scopes);
    code->scopes = body.failed ? NULL : scopes;
    return !body.failed;
}

void method_table_free(struct method_table *table)
{
    array_free(&table->methods);
    id_map_free(&table->index_by_number);
}

/* The entries need not be in order. */
uint32_t jit_method_line_at(const struct jit_method *method, uint64_t bytecode_index)
{
    struct cursor entries = cursor_over(method->lines);
    uint64_t index = 0, line = 0, best_index = 0, best_line = 0;

    while (cursor_left(&entries)) {
        index += read_difference(&entries);
        line += read_difference(&entries);
        if (index <= bytecode_index && (!best_line || index > best_index)) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line <= INT32_MAX ? (uint32_t)best_line : 0;
}
