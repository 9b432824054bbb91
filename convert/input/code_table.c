#include "convert/input/code_table.h"

#define CLASH UINT32_MAX

bool code_table_add(struct code_table *table, const struct kernel_record *record)
{
    struct code_heading heading;
    struct bytes description;

    if (!code_description_parse(record->body, &heading, &description))
        return false;

    uint32_t known = id_map_get(&table->number_by_id, heading.id, 0);
    uint32_t number = interner_add(&table->descriptions, description);

    id_map_set(&table->number_by_id, heading.id, 0, known && known != number ? CLASH : number);
    return true;
}

void code_table_free(struct code_table *table)
{
    interner_free(&table->descriptions);
    id_map_free(&table->number_by_id);
}

bool code_table_find(const struct code_table *table, uint64_t id, uint32_t *interpreter,
                     struct bytes *rest)
{
    uint32_t number = id_map_get(&table->number_by_id, id, 0);
    struct code_heading heading;

    if (!number || number == CLASH)
        return false;
    code_description_parse(table->descriptions.entries.items[number - 1], &heading, rest);
    *interpreter = heading.interpreter;
    *rest = (struct bytes){rest->data + sizeof heading, heading.size};
    return true;
}
