#include <inttypes.h>

#include "report/writer/quote.h"
#include "report/writer/table/formats.h"

/* ASCII, so that no control character of any kind reaches a terminal. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static json_t *json_list(const struct cell *cell)
{
    json_t *list = allocated(json_array());
    const char *item = cell->text;

    for (size_t i = 0; i < list_length(cell); i++, item = list_next(item))
        json_push(list, json_text(item));
    return list;
}

static json_t *json_cell(enum cell_type type, const struct cell *cell)
{
    if (!cell->set)
        return json_null();
    if (type == CELL_LIST)
        return json_list(cell);
    if (type == CELL_SIGNED)
        return allocated(json_integer((json_int_t)cell->number));
    if (holds_text(type))
        return json_text(cell->text);
    /* A kernel address is beyond what most JSON readers hold exactly. */
    if (type == CELL_ADDRESS)
        return json_sprintf("0x%" PRIx64, cell->number);
    if (type == CELL_FLAG)
        return json_boolean(cell->number);
    return type < CELL_PERCENT ? json_count(cell->number) : json_rounded(cell->real);
}

static json_t *json_row(const struct table *table, size_t row)
{
    const struct cell *cells = table_row_cells(table, row);
    bool is_main = table->rows.items[row].role == ROW_MAIN;
    json_t *object = allocated(json_object());

    if (table->shape == TABLE_TREE)
        json_put(object, "depth", json_count(table->rows.items[row].depth));
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];

        if (column->key && (cells[i].set || is_main))
            json_put(object, column->key, json_cell(column->type, &cells[i]));
    }
    return object;
}

/* Takes the callers and callees that follow `*row` too. */
static json_t *next_row(const struct table *table, size_t *row)
{
    json_t *object = json_row(table, (*row)++);

    if (table->shape != TABLE_GRAPH)
        return object;

    json_t *callers = json_put(object, "callers", json_array());
    json_t *callees = json_put(object, "callees", json_array());

    for (; *row < table->rows.count && table->rows.items[*row].role != ROW_MAIN; ++*row)
        json_push(table->rows.items[*row].role == ROW_CALLER ? callers : callees,
                  json_row(table, *row));
    return object;
}

static void dump(const json_t *value, FILE *out)
{
    char *text = allocated(json_dumps(value, DUMP_FLAGS));

    fputs(text, out);
    free(text);
}

void print_json(const struct table *table, json_t *head, FILE *out)
{
    const char *key;
    json_t *member;

    fputc('{', out);
    json_object_foreach(head, key, member)
    {
        fprintf(out, "\"%s\": ", key);
        dump(member, out);
        fputs(",\n ", out);
    }
    fputs("\"rows\": [", out);
    for (size_t row = 0; row < table->rows.count && !ferror(out);) {
        fputs(row ? ",\n  " : "\n  ", out);

        json_t *object = next_row(table, &row);

        dump(object, out);
        json_decref(object);
    }
    fputs("]}\n", out);
}
