#include "report/terminal/list.h"

#include "format/support/text.h"
#include "report/terminal/screen.h"
#include "report/writer/table/formats.h"
#include "report/writer/text_stream.h"

struct list_line {
    size_t offset;
    uint32_t row;
};

void list_free(struct list *list)
{
    if (list->printer) {
        text_printer_free(list->printer);
        fclose(list->stream);
    }
    buffer_free(&list->text);
    array_free(&list->lines);
    array_free(&list->row_lines);
    *list = (struct list){.height = list->height};
}

void list_set(struct list *list, const struct table *table, const u64_array *row_ids,
              struct terminal terminal)
{
    list_free(list);
    list->table = table;
    list->row_ids = row_ids;
    list->terminal = terminal;
    list->height = list->height ?: terminal.height / 2 + 1;
    list->stream = text_stream_open(&list->text);
    list->printer = text_printer_new(table, &list->terminal);
    text_print_headings(list->printer, list->stream);
    list->has_headings = list->text.size;
}

static size_t row_count(const struct list *list)
{
    return list->table ? list->table->rows.count : 0;
}

/* Prose has no cursor. */
static bool only_scrolls(const struct list *list)
{
    return list->table && list->table->shape == TABLE_FACTS;
}

static void print_next_row(struct list *list)
{
    uint32_t row = (uint32_t)list->row_lines.count;
    const char *title = list->table->rows.items[row].title;
    size_t offset = list->text.size, first = list->lines.count;

    text_print_row(list->printer, row, list->stream);
    for (const char *text = buffer_string(&list->text); offset < list->text.size;
         offset += strcspn(text + offset, "\n") + 1)
        array_push(&list->lines, (struct list_line){offset, row});
    if (!only_scrolls(list) && (title || list->table->shape == TABLE_GRAPH))
        first = list->lines.count - 1;
    array_push(&list->row_lines, (uint32_t)first);
    if (list->table->footer && list->row_lines.count == row_count(list)) {
        array_push(&list->lines, (struct list_line){list->text.size, row});
        text_put_printable(&list->text, list->table->footer);
    }
}

/* Gives how many lines there are, of the first `count`. */
static size_t print_lines(struct list *list, size_t count)
{
    while (list->lines.count < count && list->row_lines.count < row_count(list))
        print_next_row(list);
    return MIN(count, list->lines.count);
}

size_t list_row(struct list *list)
{
    return print_lines(list, list->cursor + 1) > list->cursor ? list->lines.items[list->cursor].row
                                                              : SIZE_MAX;
}

static size_t minus(size_t from, size_t amount)
{
    return from - MIN(from, amount);
}

/* Keeps the cursor on a line and in view, and the screen full. */
static void settle(struct list *list)
{
    list->cursor = minus(print_lines(list, list->cursor + 1), 1);
    list->top = MAX(MIN(list->top, list->cursor), minus(list->cursor + 1, list->height));
    list->top = minus(print_lines(list, list->top + list->height), list->height);
}

void list_go_to_row(struct list *list, size_t row)
{
    if (row >= row_count(list))
        return;
    while (list->row_lines.count <= row)
        print_next_row(list);
    list->cursor = list->row_lines.items[row];
    if (list->cursor < list->top || list->cursor >= list->top + list->height)
        list->top = minus(list->cursor, list->height / 2);
    settle(list);
}

static bool names_row(const struct column *column)
{
    static const char *const keys[] = {"tid", "pid", "cpu", "line", "address", "duration_ns"};

    for (size_t i = 0; column->key && i < COUNT_OF(keys); i++)
        if (same_string(column->key, keys[i]))
            return true;
    return column->type > CELL_WORD;
}

static uint64_t id_of_row(const struct list *list, size_t row, uint64_t naming_columns)
{
    const struct cell *cells = table_row_cells(list->table, row);
    uint64_t id = 0;

    if (list->row_ids)
        return list->row_ids->items[row];
    for (size_t i = 0; naming_columns; i++, naming_columns >>= 1)
        if (naming_columns & 1)
            id = hash_pair(id, cells[i].text ? hash_bytes(string_bytes(cells[i].text))
                                             : cells[i].number);
    return id;
}

static uint64_t find_naming_columns(const struct table *table)
{
    uint64_t mask = 0;

    for (size_t i = 0; i < MIN(table->columns.count, 64); i++)
        mask |= (uint64_t)names_row(&table->columns.items[i]) << i;
    return mask;
}

struct list_mark list_mark(struct list *list)
{
    size_t row = list_row(list);

    if (row == SIZE_MAX)
        return (struct list_mark){0};
    /* Whoever has not moved stays at the top, whatever comes to stand there. */
    return (struct list_mark){true,
                              row ? id_of_row(list, row, find_naming_columns(list->table)) : 0, row,
                              list->cursor - list->top};
}

void list_go_to_mark(struct list *list, struct list_mark mark)
{
    uint64_t naming_columns = find_naming_columns(list->table);
    size_t count = row_count(list), found = only_scrolls(list) ? mark.row : 0;

    /* The nearest, since a listing can have the same line many times. */
    for (size_t distance = 0; mark.row && !found && distance <= MAX(mark.row, count); distance++) {
        size_t rows[] = {mark.row + distance, minus(mark.row, distance)};

        for (size_t i = 0; i < COUNT_OF(rows); i++)
            if (rows[i] < count && id_of_row(list, rows[i], naming_columns) == mark.row_id)
                found = rows[i] + 1;
    }
    list_go_to_row(list, only_scrolls(list) ? found : minus(found, 1));
    list->top = minus(list->cursor, mark.lines_from_top);
    settle(list);
}

static void move_by(struct list *list, long lines, bool scrolls)
{
    size_t distance = (size_t)labs(lines);

    if (only_scrolls(list))
        list->cursor = list->top;
    list->cursor = lines < 0 ? minus(list->cursor, distance) : list->cursor + distance;
    if (scrolls || only_scrolls(list))
        list->top = lines < 0 ? minus(list->top, distance) : list->top + distance;
    settle(list);
    if (only_scrolls(list))
        list->cursor = list->top;
}

bool list_press(struct list *list, int key)
{
    enum { ALL = INT32_MAX };
    long page = (long)list->height;
    const struct {
        long lines;
        bool scrolls;
        int keys[4];
    } moves[] = {
        {1, false, {'j', PRESSED_DOWN, CONTROL('n'), CONTROL('e')}},
        {-1, false, {'k', PRESSED_UP, CONTROL('p'), CONTROL('y')}},
        {page, true, {' ', 'f', PRESSED_PAGE_DOWN, CONTROL('f')}},
        {-page, true, {'b', PRESSED_PAGE_UP, CONTROL('b')}},
        {(page + 1) / 2, true, {CONTROL('d')}},
        {-(page + 1) / 2, true, {CONTROL('u')}},
        {ALL, true, {'G', '>', PRESSED_END}},
        {-ALL, true, {'g', '<', PRESSED_HOME}},
    };

    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        for (size_t k = 0; k < COUNT_OF(moves[i].keys); k++) {
            if (moves[i].keys[k] == key) {
                move_by(list, moves[i].lines, moves[i].scrolls);
                return true;
            }
        }
    }
    return false;
}

bool list_find(struct list *list, const struct search *search, int step)
{
    size_t count = row_count(list), row = list_row(list);

    for (size_t tried = 0; tried < count; tried++) {
        if (step || tried)
            row = (row + (step < 0 ? count - 1 : 1)) % count;
        if (search_matches_row(search, list->table, row)) {
            list_go_to_row(list, row);
            return true;
        }
    }
    return false;
}

void list_draw(struct list *list, size_t y, size_t height, const struct search *search)
{
    size_t width = list->terminal.width;

    if (list->has_headings && height > 1) {
        screen_put(y++, 0, width, buffer_string(&list->text), (struct look){STYLE_BOLD});
        height--;
    }
    list->height = MAX(height, 1);
    settle(list);

    size_t end = print_lines(list, list->top + height);

    for (size_t i = list->top; i < end; i++) {
        struct list_line line = list->lines.items[i];

        screen_put(y++, 0, width, buffer_string(&list->text) + line.offset,
                   (struct look){.reversed = i == list->cursor && !only_scrolls(list),
                                 .underlined = i >= list->row_lines.items[line.row] &&
                                               search_matches_row(search, list->table, line.row)});
    }
}

struct cell table_cell(const struct table *table, size_t row, const char *key)
{
    for (size_t i = 0; row < table->rows.count && i < table->columns.count; i++)
        if (same_string(or_empty(table->columns.items[i].key), key))
            return table_row_cells(table, row)[i];
    return (struct cell){0};
}
