/* Printing a table in each format. Errors of `out` are the caller's to find. */
#pragma once

#include <jansson.h>

#include "report/view/table.h"
#include "report/view/terminal.h"

void print_text(const struct table *table, const struct terminal *terminal, bool headings,
                FILE *out);
void print_csv(const struct table *table, bool headings, FILE *out);
/* One object: the members of `head`, then "rows". */
void print_json(const struct table *table, json_t *head, FILE *out);

/* Writes `line` and a newline, and empties it. */
void print_line(struct buffer *line, FILE *out);

/* The steps of print_text(), for a screen. The arguments outlive it, and rows come in order. */
struct text_printer *text_printer_new(const struct table *table, const struct terminal *terminal);
void text_printer_free(struct text_printer *printer);
void text_print_headings(struct text_printer *printer, FILE *out);
void text_print_row(struct text_printer *printer, size_t index, FILE *out);
