#include "report/view/table.h"

struct cell *table_add_row(struct table *table, struct row row)
{
    size_t first = table->cells.count;

    array_push(&table->rows, row);
    array_extend(&table->cells, first + table->columns.count);
    return &table->cells.items[first];
}

const char *table_printf(struct table *table, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = string_vprintf(format, args);
    va_end(args);

    const char *kept = interner_string(&table->strings, text);

    free(text);
    return kept;
}

struct cell table_list_cell(struct table *table, struct buffer *items)
{
    struct cell cell = {.set = items->size};

    for (size_t i = 0; i < items->size; i++)
        cell.number += !items->data[i];
    if (cell.set)
        cell.text =
            interner_text(&table->strings, interner_add(&table->strings, buffer_bytes(items)));
    buffer_free(items);
    return cell;
}

void table_free(struct table *table)
{
    array_free(&table->columns);
    array_free(&table->rows);
    array_free(&table->cells);
    string_array_free(&table->warnings);
    free(table->footer);
    interner_free(&table->strings);
}
