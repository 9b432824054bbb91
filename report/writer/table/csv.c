#include <inttypes.h>
#include <math.h>

#include "report/writer/quote.h"
#include "report/writer/table/formats.h"

/* As in folded stacks. */
static void put_list(struct buffer *line, const struct cell *cell)
{
    struct buffer joined = {0};
    const char *item = cell->text;

    for (size_t i = 0; i < list_length(cell); i++, item = list_next(item))
        buffer_printf(&joined, "%s%s", i ? ";" : "", item);
    csv_put_text(line, buffer_string(&joined));
    buffer_free(&joined);
}

static void put_value(struct buffer *line, enum cell_type type, const struct cell *cell)
{
    if (type == CELL_LIST)
        put_list(line, cell);
    else if (type == CELL_SIGNED)
        buffer_printf(line, "%" PRId64, (int64_t)cell->number);
    else if (holds_text(type))
        csv_put_text(line, cell->text);
    else if (type == CELL_ADDRESS)
        buffer_printf(line, "0x%" PRIx64, cell->number);
    else if (type == CELL_FLAG)
        buffer_put_string(line, cell->number ? "true" : "false");
    else if (type < CELL_PERCENT)
        buffer_printf(line, "%" PRIu64, cell->number);
    else if (isfinite(cell->real))
        buffer_printf(line, "%.4f", cell->real);
}

static void print_headings(const struct table *table, struct buffer *line, FILE *out)
{
    if (table->shape == TABLE_TREE || table->shape == TABLE_GRAPH)
        buffer_put_string(line, table->shape == TABLE_TREE ? "depth," : "relation,");
    array_each (column, &table->columns)
        if (column->key)
            buffer_printf(line, "%s,", column->key);
    line->size--;
    print_line(line, out);
}

void print_csv(const struct table *table, bool headings, FILE *out)
{
    static const char *const relations[] = {"function", "caller", "callee"};
    struct buffer line = {0};

    if (headings)
        print_headings(table, &line, out);
    for (size_t row = 0; row < table->rows.count && !ferror(out); row++) {
        const struct cell *cells = table_row_cells(table, row);

        if (table->shape == TABLE_TREE)
            buffer_printf(&line, "%" PRIu32 ",", table->rows.items[row].depth);
        if (table->shape == TABLE_GRAPH)
            buffer_printf(&line, "%s,", relations[table->rows.items[row].role]);
        for (size_t i = 0; i < table->columns.count; i++) {
            if (!table->columns.items[i].key)
                continue;
            if (cells[i].set)
                put_value(&line, table->columns.items[i].type, &cells[i]);
            buffer_put_u8(&line, ',');
        }
        line.size--;
        print_line(&line, out);
    }
    buffer_free(&line);
}
