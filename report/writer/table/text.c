#include <inttypes.h>
#include <math.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/shorten.h"
#include "report/writer/table/formats.h"
#include "report/writer/table/guides.h"
#include "report/writer/table/number.h"

enum {
    GAP = 2,
    MAX_PADDING = 48, /* in a pipe, one long name must not push every row aside */
    MIN_TEXT_WIDTH = 6,
    LAST_COLUMN_PRIORITY = 3,
};

struct text_printer {
    const struct table *table;
    const struct terminal *terminal;
    u32_array shown; /* the columns that text has */
    size_t *widths;  /* of those */
    struct guides guides;
    struct buffer line, cell;
};

void print_line(struct buffer *line, FILE *out)
{
    buffer_put_u8(line, '\n');
    fwrite(line->data, 1, line->size, out);
    line->size = 0;
}

/* One word, so that scripts can split rows at spaces. */
static void put_duration(struct buffer *out, uint64_t ns)
{
    if (ns >= NS_PER_S)
        buffer_printf(out, "%.*fs", ns < 100 * NS_PER_S ? 2 : 0, (double)ns / 1e9);
    else if (ns >= NS_PER_MS)
        buffer_printf(out, "%.*fms", ns < 100 * NS_PER_MS, (double)ns / 1e6);
    else
        buffer_printf(out, ns ? "%.0fus" : "%.0f", ceil((double)ns / 1e3));
}

/* The last item first, since that of a stack matters most, and a line is cut at its end. */
static void put_list(struct buffer *out, const struct cell *cell)
{
    ARRAY(const char *) items = {0};

    for (const char *item = cell->text; items.count < list_length(cell); item = list_next(item))
        array_push(&items, item);
    while (items.count) {
        text_put_printable(out, items.items[--items.count]);
        buffer_put_string(out, items.count ? " < " : "");
    }
    array_free(&items);
}

static void put_value(struct buffer *out, enum cell_type type, const struct cell *cell)
{
    size_t plain_bytes;

    switch (type) {
    case CELL_NUMBER:
    case CELL_FLAG:
        put_decimal(out, cell->number);
        break;
    case CELL_SIGNED:
        buffer_printf(out, "%" PRId64, (int64_t)cell->number);
        break;
    case CELL_LIST:
        put_list(out, cell);
        break;
    case CELL_DURATION:
        put_duration(out, cell->number);
        break;
    case CELL_ADDRESS:
        buffer_printf(out, "0x%" PRIx64, cell->number);
        break;
    case CELL_PERCENT:
        put_hundredths(out, cell->real);
        break;
    case CELL_GROWTH:
        if (isinf(cell->real))
            buffer_put_string(out, "new");
        else
            buffer_printf(out, "%+.*f%%", fabs(cell->real) < 100, cell->real);
        break;
    case CELL_POINTS:
        buffer_printf(out, "%+.2f", cell->real);
        break;
    default:
        plain_bytes = plain_head_bytes(cell->text);
        buffer_put(out, cell->text, plain_bytes);
        text_put_printable(out, cell->text + plain_bytes);
        if (type == CELL_PATH && cell->number)
            buffer_printf(out, ":%" PRIu64, cell->number);
    }
}

static const struct column *shown_column(const struct text_printer *printer, size_t index)
{
    return &printer->table->columns.items[printer->shown.items[index]];
}

static const struct cell *shown_cell(const struct text_printer *printer, size_t row, size_t index)
{
    return &table_row_cells(printer->table, row)[printer->shown.items[index]];
}

static const char *render(struct text_printer *printer, size_t row, size_t index)
{
    const struct cell *cell = shown_cell(printer, row, index);

    printer->cell.size = 0;
    if (cell->set)
        put_value(&printer->cell, shown_column(printer, index)->type, cell);
    else if (printer->table->shape == TABLE_FLAT || printer->table->shape == TABLE_TREE)
        buffer_put_u8(&printer->cell, '-');
    return buffer_string(&printer->cell);
}

static bool is_last(const struct text_printer *printer, size_t index)
{
    return index + 1 == printer->shown.count;
}

static void measure(struct text_printer *printer)
{
    printer->widths = memory_zeroed(printer->shown.count, sizeof *printer->widths);
    for (size_t i = 0; i < printer->shown.count; i++) {
        size_t width = strlen(shown_column(printer, i)->heading);

        /* Nothing follows the last column, and only a terminal limits it. */
        if (is_last(printer, i) && !printer->terminal->width)
            break;
        for (size_t row = 0; row < printer->table->rows.count; row++) {
            size_t needed = display_width(render(printer, row, i));

            if (is_last(printer, i))
                needed += guides_width(&printer->guides, row);
            width = MAX(width, needed);
        }
        printer->widths[i] = printer->terminal->width ? width : MIN(width, MAX_PADDING);
    }
    for (size_t i = 0; i < printer->shown.count && printer->terminal->width; i++)
        printer->widths[i] = MIN(printer->widths[i], printer->terminal->width);
}

/* Narrows the widest text column, again and again. The last one matters most. */
static void fit(struct text_printer *printer)
{
    size_t total = GAP * (printer->shown.count - 1);

    for (size_t i = 0; i < printer->shown.count; i++)
        total += printer->widths[i];
    for (; total > printer->terminal->width; total--) {
        size_t widest = 0, widest_score = 0;

        for (size_t i = 0; i < printer->shown.count; i++) {
            const struct column *column = shown_column(printer, i);
            size_t score = printer->widths[i] * (is_last(printer, i) ? 1 : LAST_COLUMN_PRIORITY);

            if (column->type > CELL_WORD && score > widest_score &&
                printer->widths[i] > MAX(MIN_TEXT_WIDTH, strlen(column->heading))) {
                widest = i;
                widest_score = score;
            }
        }
        if (!widest_score)
            break;
        printer->widths[widest]--;
    }
}

static void put_aligned(struct text_printer *printer, size_t index, enum style style,
                        const char *text)
{
    size_t width = printer->widths[index];
    size_t padding = is_last(printer, index) ? 0 : width - MIN(width, display_width(text));
    bool left = holds_text(shown_column(printer, index)->type);

    put_spaces(&printer->line, left ? 0 : padding);
    put_styled(&printer->line, printer->terminal, style, text);
    put_spaces(&printer->line, (left ? padding : 0) + GAP);
}

static enum style style_of(const struct text_printer *printer, size_t row, size_t index)
{
    enum row_tone tone = printer->table->rows.items[row].tone;
    enum cell_type type = shown_column(printer, index)->type;
    const struct cell *cell = shown_cell(printer, row, index);

    if (tone == TONE_FAINT || !cell->set)
        return STYLE_FAINT;
    if (tone != TONE_PLAIN && (type == CELL_GROWTH || type == CELL_POINTS || type == CELL_WORD))
        return tone == TONE_BAD ? STYLE_RED : STYLE_GREEN;
    if (tone == TONE_PLAIN && type == CELL_PERCENT && cell->real >= 2)
        return cell->real >= 10 ? STYLE_RED : STYLE_YELLOW;
    if (type == CELL_SYMBOL && printer->table->shape == TABLE_GRAPH)
        return printer->table->rows.items[row].role == ROW_MAIN ? STYLE_BOLD : STYLE_PLAIN;
    return !is_last(printer, index) && type > CELL_WORD ? STYLE_FAINT : STYLE_PLAIN;
}

static void put_cell(struct text_printer *printer, size_t row, size_t index)
{
    const struct terminal *terminal = printer->terminal;
    enum cell_type type = shown_column(printer, index)->type;
    size_t width = printer->widths[index];
    const char *text = render(printer, row, index);

    if (type == CELL_PROSE) {
        put_wrapped(&printer->line, terminal, printer->widths[0] + GAP, text);
        return;
    }
    if (is_last(printer, index))
        width -= guides_put(&printer->guides, row, terminal->width ? width / 2 : SIZE_MAX,
                            &printer->line);
    if (terminal->width && type > CELL_WORD)
        shorten(&printer->cell, type, width, terminal);
    put_aligned(printer, index, style_of(printer, row, index), buffer_string(&printer->cell));
}

static void end_line(struct text_printer *printer, FILE *out)
{
    while (printer->line.size && printer->line.data[printer->line.size - 1] == ' ')
        printer->line.size--;
    print_line(&printer->line, out);
}

static void print_sentence(struct text_printer *printer, enum style style, const char *text,
                           FILE *out)
{
    struct buffer wrapped = {0};

    printer->cell.size = 0;
    text_put_printable(&printer->cell, text);
    put_wrapped(&wrapped, printer->terminal, 0, buffer_string(&printer->cell));
    put_styled(&printer->line, printer->terminal, style, buffer_string(&wrapped));
    end_line(printer, out);
    buffer_free(&wrapped);
}

void text_print_row(struct text_printer *printer, size_t index, FILE *out)
{
    const struct row *row = &printer->table->rows.items[index];

    if (index && (row->title || (printer->table->shape == TABLE_GRAPH && row->role == ROW_MAIN)))
        end_line(printer, out);
    if (row->title && *row->title)
        print_sentence(printer, STYLE_BOLD, row->title, out);
    for (size_t i = 0; i < printer->shown.count; i++)
        put_cell(printer, index, i);
    end_line(printer, out);
}

struct text_printer *text_printer_new(const struct table *table, const struct terminal *terminal)
{
    struct text_printer *printer = NEW(struct text_printer);

    *printer = (struct text_printer){.table = table, .terminal = terminal};
    for (uint32_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].heading)
            array_push(&printer->shown, i);
    guides_init(&printer->guides, table, terminal);
    measure(printer);
    if (terminal->width)
        fit(printer);
    return printer;
}

void text_printer_free(struct text_printer *printer)
{
    guides_free(&printer->guides);
    array_free(&printer->shown);
    free(printer->widths);
    buffer_free(&printer->line);
    buffer_free(&printer->cell);
    free(printer);
}

void text_print_headings(struct text_printer *printer, FILE *out)
{
    if (printer->table->shape == TABLE_FACTS)
        return;
    for (size_t i = 0; i < printer->shown.count; i++)
        put_aligned(printer, i, STYLE_BOLD, shown_column(printer, i)->heading);
    end_line(printer, out);
}

void print_text(const struct table *table, const struct terminal *terminal, bool headings,
                FILE *out)
{
    struct text_printer *printer = text_printer_new(table, terminal);

    if (headings)
        text_print_headings(printer, out);
    for (size_t row = 0; row < table->rows.count && !ferror(out); row++)
        text_print_row(printer, row, out);
    if (table->footer)
        print_sentence(printer, STYLE_FAINT, table->footer, out);
    text_printer_free(printer);
}
