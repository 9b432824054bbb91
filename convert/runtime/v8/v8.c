/* V8, as in Node.js. Its code keeps frame pointers, so only its files need special care. */
#include <ctype.h>

#include "convert/jit/code.h"
#include "format/support/cursor.h"
#include "format/support/text.h"

/* What free() overwrites at the start of a block. */
enum { FREED_BYTES = 16 };

static bool is_own_file(const char *name)
{
    return same_string(name, "node") || same_string(name, "nodejs") ||
           starts_with(name, "libnode.so");
}

static bool is_own_code(const struct bundle_file *file, struct bytes name)
{
    /* "JS:" took the place of the two after it in Node.js 20. */
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};

    (void)file;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (jit_name_starts_with(name, kinds[i]))
            return true;
    return false;
}

static bool is_at_entry(struct cursor entries, const struct jit_code *code)
{
    return cursor_u64(&entries) - code->start <= code->size + PERF_TEXT_OFFSET;
}

/* The path in "JS:*name PATH:LINE:COLUMN", if it is what `garbled` was. */
static struct bytes script_for(struct bytes name, struct bytes garbled)
{
    for (int colons = 0; colons < 2 && name.size;)
        colons += name.data[--name.size] == ':';
    if (name.size <= garbled.size || name.data[name.size - garbled.size - 1] != ' ')
        return (struct bytes){0};

    struct bytes path = {name.data + name.size - garbled.size, garbled.size};
    size_t lost = MIN(FREED_BYTES, path.size);

    return memcmp(path.data + lost, garbled.data + lost, path.size - lost) ? (struct bytes){0}
                                                                           : path;
}

/*
 * Node.js 20 writes the paths of most scripts from memory that it has freed. The length is right,
 * but the first bytes are anything, zeros included.
 */
static struct bytes read_line_path(struct cursor *entries, const struct jit_code *code,
                                   bool is_last)
{
    size_t start = entries->offset;

    do
        cursor_string(entries);
    while (cursor_left(entries) && (is_last || !is_at_entry(*entries, code)));

    struct bytes path = {entries->data + start, entries->failed ? 0 : entries->offset - start - 1};

    while (is_last && path.size && !path.data[path.size - 1])
        path.size--; /* the record's padding */
    for (size_t i = 0; i < path.size; i++)
        if (iscntrl(path.data[i]))
            return script_for(code->name, path);
    return path;
}

const struct runtime v8_runtime = {
    .name = "V8",
    .is_own_file = is_own_file,
    .is_own_code = is_own_code,
    .read_line_path = read_line_path,
    .announces = ANNOUNCES_FIRST,
    .advice.names =
        "Run node with --perf-prof or --perf-basic-prof, and record with the bundle on.",
    .advice.lines =
        "Run node with --perf-prof, and record again. Only compiled functions have lines.",
};
