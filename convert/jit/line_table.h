/* A jitdump's records of source lines, which come before the load that they describe. */
#pragma once

#include "convert/jit/source.h"

struct line_record {
    struct bytes body;
    bool has_inline_chains; /* JITDUMP_INLINES */
};

/* Gives `code` its lines, which `source` then owns. False if the record is malformed. */
bool line_table_read(struct jit_source *source, struct line_record record, struct jit_code *code);

/* Call it when the whole file is read. */
void line_tables_finish(struct jit_source *source);
