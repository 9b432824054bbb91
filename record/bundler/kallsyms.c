#include "record/bundler/kallsyms.h"

#include <errno.h>
#include <stdio.h>

#include "format/kallsyms.h"

enum { PAGE_BYTES = 4096, MAX_ROWS = 1 << 20, MAX_MODULES = 8191 };

void kallsyms_free(struct kallsyms *table)
{
    array_free(&table->rows);
    name_pool_free(&table->names);
    interner_free(&table->modules);
}

static void limit_size(struct kallsyms_row *row, uint64_t end)
{
    if (end > row->address)
        row->size = (uint32_t)MIN(row->size, end - row->address);
}

/* False if the address is hidden. */
static bool add_line(struct kallsyms *table, char *text)
{
    struct kallsyms_line line;

    if (!kallsyms_parse_line(text, &line))
        return true;
    if (table->rows.count)
        limit_size(array_last(&table->rows), line.address);
    if (!kallsyms_is_function(&line) || table->modules.entries.count == MAX_MODULES)
        return true;
    array_push(&table->rows,
               (struct kallsyms_row){
                   line.address, name_pool_add(&table->names, line.name),
                   KALLSYMS_MAX_FUNCTION_BYTES,
                   *line.module ? interner_add(&table->modules, string_bytes(line.module)) : 0});
    return line.address != 0;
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
        if (row->size == KALLSYMS_MAX_FUNCTION_BYTES ||
            (row->module && (next == table->rows.count || rows[next].module != row->module)))
            limit_size(row, (row->address | (PAGE_BYTES - 1)) + 1);
        for (size_t alias = first + 1; alias < next; alias++)
            rows[alias].size = row->size;
    }
}

bool kallsyms_read(struct kallsyms *table, FILE *file, struct error *err)
{
    char *line = NULL;
    size_t capacity = 0;
    bool shown = true;

    kallsyms_free(table);
    rewind(file);
    while (shown && table->rows.count < MAX_ROWS && getline(&line, &capacity, file) > 0)
        shown = add_line(table, line);
    free(line);
    if (!shown || !table->rows.count) {
        kallsyms_free(table);
        error_set(err, 0, false, "/proc/kallsyms shows no addresses");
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
