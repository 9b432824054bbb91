/*
 * The methods that a runtime lists in its jitdump, so that its interpreted frames have names, and
 * its compiled code can refer to them by number. doc/jitdump-records.md gives the two records.
 */
#pragma once

#include "convert/jit/source.h"
#include "format/support/hash.h"

/* While one file is read. A zeroed one is empty. */
struct method_table {
    ARRAY(const struct jit_method *) methods;
    struct id_map index_by_number; /* plus 1 */
};

/* Adds a placement at each method's handle. Both are false if the record is malformed. */
bool method_table_read_methods(struct method_table *table, struct jit_source *source,
                               struct bytes body, uint64_t stamp);
/* Gives `code` its scopes, which `source` then owns. */
bool method_table_read_scopes(const struct method_table *table, struct jit_source *source,
                              struct bytes body, struct jit_code *code);
void method_table_free(struct method_table *table);

/* 0 if it is not known. */
uint32_t jit_method_line_at(const struct jit_method *method, uint64_t bytecode_index);
