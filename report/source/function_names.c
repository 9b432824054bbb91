#include "report/source/function_names.h"

#include <inttypes.h>

#include "format/demangle/demangle.h"
#include "format/support/hash.h"
#include "format/support/text.h"

/* How much of its origin a name shows. */
enum detail { DETAIL_NONE, DETAIL_FILE, DETAIL_LINE, DETAIL_ADDRESS };

struct namesake {
    struct profile_function *function;
    const struct profile_image *image;
    uint32_t plain;     /* a number for its plain name */
    const char *full;   /* its name with the parameters; the plain one if that is enough */
    const char *origin; /* its own, or that of the function that it is a piece of */
};

/* A run of namesakes that are equal so far. */
struct run {
    struct namesake *first, *end;
};

bool function_put_full_name(const struct profile_function *function, struct buffer *out)
{
    if (!*or_empty(function->parameters))
        return demangle_with_parameters(or_empty(function->linkage_name), out);
    buffer_printf(out, "%s%s", profile_function_plain_name(function), function->parameters);
    return true;
}

static size_t file_length(const char *origin)
{
    const char *colon = strrchr(origin, ':');

    return colon ? (size_t)(colon - origin) : strlen(origin);
}

static void put_origin(struct buffer *out, const char *origin, uint64_t address, enum detail detail)
{
    if (detail == DETAIL_NONE || !*origin)
        return;
    buffer_printf(out, " (%.*s",
                  (int)(detail == DETAIL_FILE ? file_length(origin) : strlen(origin)), origin);
    if (detail == DETAIL_ADDRESS)
        buffer_printf(out, " 0x%" PRIx64, address);
    buffer_put_u8(out, ')');
}

bool function_has_long_name(const struct profile_function *function, const char *text)
{
    struct buffer name = {0};
    bool found = false;

    for (int with_parameters = 0; with_parameters <= 1; with_parameters++) {
        name.size = 0;
        if (!with_parameters || !function_put_full_name(function, &name))
            buffer_put_string(&name, profile_function_plain_name(function));

        size_t length = name.size;

        for (enum detail detail = DETAIL_NONE; detail <= DETAIL_ADDRESS; detail++) {
            name.size = length;
            put_origin(&name, or_empty(function->origin), function->address, detail);
            found |= same_string(buffer_string(&name), text);
        }
    }
    buffer_free(&name);
    return found;
}

static bool is_piece(const struct namesake *namesake)
{
    return symbol_is_piece(or_empty(namesake->function->linkage_name));
}

static bool has_line(const char *origin)
{
    return origin[file_length(origin)];
}

static int compare_plain(const void *left, const void *right)
{
    return COMPARE(((const struct namesake *)left)->plain, ((const struct namesake *)right)->plain);
}

static int compare_full(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;

    return strcmp(a->full, b->full) ?: strcmp(a->image->name, b->image->name);
}

static int compare_files(const void *left, const void *right)
{
    const char *a = ((const struct namesake *)left)->origin,
               *b = ((const struct namesake *)right)->origin;

    return COMPARE(file_length(a), file_length(b)) ?: memcmp(a, b, file_length(a));
}

static int compare_origins(const void *left, const void *right)
{
    return strcmp(((const struct namesake *)left)->origin,
                  ((const struct namesake *)right)->origin);
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct namesake *)left)->function->address,
                   ((const struct namesake *)right)->function->address);
}

typedef int comparer(const void *left, const void *right);

/* Moves `part` on to the next run within `whole`. A zeroed `part` first has `whole` sorted. */
static bool next_run(struct run whole, comparer *compare, struct run *part)
{
    if (!part->end && whole.end - whole.first > 1)
        qsort(whole.first, (size_t)(whole.end - whole.first), sizeof *whole.first, compare);
    part->first = part->end = part->end ?: whole.first;
    while (part->end < whole.end && compare(part->first, part->end) == 0)
        part->end++;
    return part->first < whole.end;
}

/* Files, lines and addresses change between builds, so only those of one build tell functions
 * apart. */
static bool differ_in_one_build(struct run run, comparer *compare)
{
    struct id_map first_of_build = {0};
    bool differ = false;

    for (struct namesake *one = run.first; one < run.end && !differ; one++) {
        uint32_t number = id_map_get(&first_of_build, (uintptr_t)one->image, 0);

        if (compare == compare_addresses && (is_piece(one) || !one->function->address))
            continue;
        differ = number && compare(&run.first[number - 1], one) != 0;
        id_map_set(&first_of_build, (uintptr_t)one->image, 0, (uint32_t)(one - run.first) + 1);
    }
    id_map_free(&first_of_build);
    return differ;
}

static void rename_function(const struct namesake *namesake, enum detail detail)
{
    struct profile_function *function = namesake->function;
    struct buffer name = {0};

    buffer_put_string(&name, namesake->full);
    put_origin(&name, namesake->origin, function->address,
               detail == DETAIL_ADDRESS && is_piece(namesake) ? DETAIL_LINE : detail);
    if (!same_string(buffer_string(&name), function->name)) {
        function->plain_name = function->name;
        function->name = buffer_take_string(&name);
    }
    buffer_free(&name);
}

/*
 * A compiler makes the pieces of any function local to its file. They go with the whole function.
 */
static void rejoin_pieces(struct run run)
{
    const char *shared = NULL;

    for (struct namesake *one = run.first; one < run.end; one++)
        if (!is_piece(one) &&
            (!*one->origin || (!shared && same_string(one->origin, LOCAL_ORIGIN))))
            shared = one->origin;
    for (struct run part = {0}; shared && next_run(run, compare_origins, &part);) {
        bool only_pieces = !has_line(part.first->origin);

        for (struct namesake *one = part.first; one < part.end; one++)
            only_pieces &= is_piece(one);
        for (struct namesake *one = part.first; only_pieces && one < part.end; one++)
            one->origin = shared;
    }
}

/* The variants of a constructor have symbols of their own, and are one function. */
static bool differ_in_address_alone(struct run run)
{
    const char *origin = run.first->origin;

    return *origin && !has_line(origin) &&
           !symbol_is_mangled(or_empty(run.first->function->linkage_name)) &&
           differ_in_one_build(run, compare_addresses);
}

static void settle_origins(struct run run)
{
    rejoin_pieces(run);

    enum detail of_all = differ_in_one_build(run, compare_files) ? DETAIL_FILE : DETAIL_NONE;

    for (struct run file = {0}; next_run(run, compare_files, &file);) {
        enum detail of_file = differ_in_one_build(file, compare_origins) ? DETAIL_LINE : of_all;

        for (struct run line = {0}; next_run(file, compare_origins, &line);) {
            enum detail detail = differ_in_address_alone(line) ? DETAIL_ADDRESS : of_file;

            for (struct namesake *one = line.first; one < line.end; one++)
                rename_function(one, detail);
        }
    }
}

/* An inlined copy may have no symbol. It has the parameters of the one that is declared there. */
static void find_full_names(struct run run, struct interner *texts)
{
    struct id_map full_by_origin = {0};
    struct buffer name = {0};
    uint32_t first = 0;
    bool differ = false;

    for (struct namesake *one = run.first; one < run.end; one++) {
        name.size = 0;
        if (!function_put_full_name(one->function, &name))
            continue;

        uint32_t full = interner_add(texts, buffer_bytes(&name));

        first = first ?: full;
        differ |= full != first;
        one->full = interner_text(texts, full);
        id_map_set(&full_by_origin, interner_add(texts, string_bytes(one->origin)), 0, full);
    }
    for (struct namesake *one = run.first; one < run.end; one++) {
        uint32_t full =
            has_line(one->origin)
                ? id_map_get(&full_by_origin, interner_find(texts, string_bytes(one->origin)), 0)
                : 0;

        if (!differ)
            one->full = one->function->name;
        else if (one->full == one->function->name && full)
            one->full = interner_text(texts, full);
    }
    id_map_free(&full_by_origin);
    buffer_free(&name);
}

static void restore_plain_name(struct profile_function *function)
{
    if (!function->plain_name)
        return;
    free(function->name);
    function->name = function->plain_name;
    function->plain_name = NULL;
}

void function_names_settle(struct profile *const *profiles, size_t count)
{
    ARRAY(struct namesake) all = {0};
    struct interner texts = {0};

    for (size_t i = 0; i < count; i++)
        array_each (function, &profiles[i]->functions) {
            restore_plain_name(function);
            if (function->image && !function->unnamed)
                array_push(&all,
                           (struct namesake){function, &profiles[i]->images.items[function->image],
                                             interner_add(&texts, string_bytes(function->name)),
                                             function->name, or_empty(function->origin)});
        }
    for (struct run plain = {0};
         all.count &&
         next_run((struct run){all.items, all.items + all.count}, compare_plain, &plain);) {
        if (plain.end - plain.first == 1)
            continue;
        find_full_names(plain, &texts);
        for (struct run full = {0}; next_run(plain, compare_full, &full);)
            settle_origins(full);
    }
    interner_free(&texts);
    array_free(&all);
}
