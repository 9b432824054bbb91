/* V8, as in Node.js. Its code keeps frame pointers, so only its files need special care. */
#include <ctype.h>

#include "convert/jit/code.h"
#include "convert/runtime/script.h"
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

/* "KIND:" and a mark for the tier come before it. Getters and setters have a space in theirs. */
struct announced_name {
    struct bytes function, path;
    uint32_t line;
};

static const char *start_of_number(const char *start, const char *end)
{
    const char *digits = end;

    while (digits > start && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < end && digits > start && digits[-1] == ':' ? digits : NULL;
}

/* Of "FUNCTION PATH", either may hold spaces. */
static const char *end_of_function(const char *start, const char *end)
{
    static const char *const path_starts[] = {" /", " file:", " node:"};
    const char *first = end;

    for (size_t i = 0; i < COUNT_OF(path_starts); i++)
        first = MIN(first, strstr(start, path_starts[i]) ?: end);
    return first < end ? first : memrchr(start, ' ', (size_t)(end - start)) ?: end;
}

static struct announced_name split_name(const char *announced)
{
    const char *start = strchr(announced, ':') + 1, *end = start + strlen(start);
    const char *column = start_of_number(start, end);
    const char *line = column ? start_of_number(start, column - 1) : NULL;

    start += *start && strchr("~^+*", *start);
    start += *start == '\''; /* made for one closure */
    end = line ? MAX(line - 1, start) : end;

    const char *gap = end_of_function(start, end), *path = MIN(gap + 1, end);

    path += starts_with(path, "file://") ? strlen("file://") : 0;
    return (struct announced_name){{(const uint8_t *)start, (size_t)(gap - start)},
                                   {(const uint8_t *)path, (size_t)(MAX(end, path) - path)},
                                   line ? (uint32_t)strtoul(line, NULL, 10) : 0};
}

static void put_name(struct buffer *out, const char *announced)
{
    struct bytes function = split_name(announced).function;

    if (function.size)
        buffer_put(out, function.data, function.size);
    else
        buffer_put_string(out, "(anonymous)");
}

static void find_declaration(const char *announced, struct interner *texts,
                             struct source_frame *frame)
{
    struct announced_name name = split_name(announced);

    script_declare(frame, name.path, name.line, texts);
}

/*
 * Not InterpreterEntryTrampoline: it shows only where functions have no copies of their own, and
 * then stands for one of them.
 */
static bool is_interpreter_code(const char *file_name UNUSED, const char *symbol)
{
    return starts_with(symbol, "BytecodeHandler:") ||
           (starts_with(symbol, "Builtins_") &&
            (ends_with(symbol, "Handler") || strstr(symbol, "_JSEntry") ||
             strstr(symbol, "_JSConstructStub") || strstr(symbol, "_Baseline") ||
             strstr(symbol, "_InterpreterPushArgs") || strstr(symbol, "_CEntry_")));
}

/* The prologues make the frame of the function that calls them, which so has none yet. */
static bool has_optional_frame(const char *symbol)
{
    return starts_with(symbol, "Builtins_") && !strstr(symbol, "OutOfLinePrologue");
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
    .put_name = put_name,
    .find_declaration = find_declaration,
    .is_interpreter_code = is_interpreter_code,
    .has_optional_frame = has_optional_frame,
    .read_line_path = read_line_path,
    .announces = ANNOUNCES_FIRST,
    .advice.names =
        "Start node with '" REC_NAME " --runtimes', or with its flag --perf-basic-prof.",
    .advice.lines =
        "Run node with --perf-prof, and record again. Only compiled functions have lines.",
};
