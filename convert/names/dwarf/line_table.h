/*
 * One unit's line table, DWARF 2 to 5. libdw's own gives no checksums, holds every row, and mixes
 * the rows of code that the linker dropped with those of real code.
 */
#pragma once

#include "convert/names/dwarf/reader.h"
#include "convert/names/symbols/code_name.h"

struct line_table;

/*
 * `folder` is the compiler's. The sections and `folder` outlive the table. NULL if it is damaged.
 */
struct line_table *line_table_open(const struct dwarf_sections *sections, uint64_t offset,
                                   const char *folder);
void line_table_free(struct line_table *table);

/* Zeroed if there is no such file. Its path lasts as long as the table. */
struct source_path line_table_file(struct line_table *table, uint64_t index);

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

/* The rows of one run of code, kept between look-ups. A zeroed one is empty. */
struct line_rows {
    const struct line_table *table;
    uint32_t sequence;
    ARRAY(struct line_row) rows;
    uint64_t end; /* of the last row's code */
};

/* Code below `code_start` is what the linker dropped. NULL if no row covers `address`. */
const struct line_row *line_table_row_at(struct line_table *table, uint64_t code_start,
                                         uint64_t address, struct line_rows *cache);
