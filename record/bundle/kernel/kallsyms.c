#include "record/bundle/kernel/kallsyms.h"

#include <errno.h>
#include <stdio.h>

#include "format/support/text.h"

/* The file has no sizes. Where the next symbol is further off than this, other code may lie. */
enum { MAX_FUNCTION_BYTES = 128 << 10, PAGE_BYTES = 4096, MAX_ROWS = 1 << 20, MAX_MODULES = 8191 };

void kallsyms_free(struct kallsyms *table)
{
    array_free(&table->rows);
    name_pool_free(&table->names);
    interner_free(&table->modules);
}

static bool is_function(char type, const char *name)
{
    /* The padding before each function has a symbol too, and Arm marks code and data with $. */
    return type && strchr("tTwW", type) && *name && *name != '$' && !starts_with(name, "__pfx_") &&
           !starts_with(name, "__cfi_") && !starts_with(name, ".L");
}

static void limit_size(struct kallsyms_row *row, uint64_t end)
{
    if (end > row->address)
        row->size = (uint32_t)MIN(row->size, end - row->address);
}

/* "ADDRESS TYPE NAME", and for a module "\t[MODULE]". False if the address is hidden. */
static bool add_line(struct kallsyms *table, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);

    if (strlen(rest) < sizeof " T ")
        return true;

    char type = rest[1];

    rest += strlen(" T ");

    const char *name = strsep(&rest, "\t\n");
    const char *module = rest && *rest++ == '[' ? strsep(&rest, "]") : NULL;

    if (table->rows.count)
        limit_size(array_last(&table->rows), address);
    if (!is_function(type, name) || table->modules.entries.count == MAX_MODULES)
        return true;
    array_push(&table->rows, (struct kallsyms_row){
                                 address, name_pool_add(&table->names, name), MAX_FUNCTION_BYTES,
                                 module ? interner_add(&table->modules, string_bytes(module)) : 0});
    return address != 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct kallsyms_row *a = left, *b = right;

    return COMPARE(a->address, b->address) ?: COMPARE(a->name_place, b->name_place);
}

/* The kernel's own rows come in order, and qsort() would need a second copy of them all. */
static void sort_rows(struct kallsyms *table)
{
    struct kallsyms_row *rows = table->rows.items;
    size_t count = table->rows.count, sorted = 1;

    while (sorted < count && rows[sorted - 1].address <= rows[sorted].address)
        sorted++;

    uint64_t lowest = UINT64_MAX;

    for (size_t i = sorted; i < count; i++)
        lowest = MIN(lowest, rows[i].address);

    size_t first = first_index_where(i, sorted, rows[i].address > lowest);

    qsort(rows + first, count - first, sizeof *rows, compare_rows);
}

static void settle_sizes(struct kallsyms *table)
{
    struct kallsyms_row *rows = table->rows.items;

    for (size_t first = 0, next; first < table->rows.count; first = next) {
        struct kallsyms_row *row = &rows[first];

        for (next = first + 1; next < table->rows.count && rows[next].address == row->address;
             next++)
            row->size = MIN(row->size, rows[next].size);
        if (next < table->rows.count)
            limit_size(row, rows[next].address);
        if (row->size == MAX_FUNCTION_BYTES ||
            (row->module && (next == table->rows.count || rows[next].module != row->module)))
            limit_size(row, (row->address | (PAGE_BYTES - 1)) + 1);
        for (size_t alias = first + 1; alias < next; alias++)
            rows[alias].size = row->size;
    }
}

bool kallsyms_read(struct kallsyms *table, const char *path, struct error *err)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    bool shown = true;

    kallsyms_free(table);
    if (!file)
        return fail_errno(err, errno, "cannot read %s", path);
    while (shown && table->rows.count < MAX_ROWS && getline(&line, &capacity, file) > 0)
        shown = add_line(table, line);
    free(line);
    fclose(file);
    if (!shown || !table->rows.count) {
        kallsyms_free(table);
        error_set(err, 0, false, "%s shows no addresses", path);
        err->code = EPERM;
        return false;
    }
    name_pool_finish(&table->names);
    sort_rows(table);
    settle_sizes(table);
    return true;
}

size_t kallsyms_first_after(const struct kallsyms *table, uint64_t address)
{
    const struct kallsyms_row *rows = table->rows.items;

    return first_index_where(i, table->rows.count, rows[i].address + (rows[i].size - 1) >= address);
}

const char *kallsyms_name(struct kallsyms *table, const struct kallsyms_row *row)
{
    return name_pool_get(&table->names, row->name_place);
}

const char *kallsyms_module(const struct kallsyms *table, const struct kallsyms_row *row)
{
    return row->module ? interner_text(&table->modules, row->module) : "";
}
