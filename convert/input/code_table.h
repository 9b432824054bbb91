/* The descriptions of interpreted code in a recording's side-band, by id. */
#pragma once

#include "format/interpreted/frames.h"
#include "format/support/hash.h"

/* A zeroed one is empty. */
struct code_table {
    struct interner descriptions;
    struct id_map number_by_id;
};

/* Takes a RECORD_INTERPRETED_CODE. False if it is malformed. */
bool code_table_add(struct code_table *table, const struct kernel_record *record);
void code_table_free(struct code_table *table);

/* What follows the heading. False if the id is not known, or if two descriptions have it. */
bool code_table_find(const struct code_table *table, uint64_t id, uint32_t *interpreter,
                     struct bytes *rest);
