#include "convert/unwind/tables.h"

#include <pthread.h>

#include "convert/unwind/cfi/machine.h"
#include "format/support/hash.h"

struct shared_table {
    pthread_mutex_t lock; /* its own, so that reading one image holds up no other */
    bool is_read;
    struct cfi_table table;
};

struct unwind_tables {
    pthread_mutex_t lock;
    struct id_map numbers; /* by image and section, from 1 */
    ARRAY(struct shared_table *) tables;
};

struct unwind_tables *unwind_tables_new(void)
{
    struct unwind_tables *tables = NEW(struct unwind_tables);

    pthread_mutex_init(&tables->lock, NULL);
    return tables;
}

void unwind_tables_free(struct unwind_tables *tables)
{
    if (!tables)
        return;
    array_each (shared, &tables->tables) {
        cfi_table_free(&(*shared)->table);
        pthread_mutex_destroy(&(*shared)->lock);
        free(*shared);
    }
    array_free(&tables->tables);
    id_map_free(&tables->numbers);
    pthread_mutex_destroy(&tables->lock);
    free(tables);
}

static struct shared_table *shared_table_for(struct unwind_tables *tables, struct image *image,
                                             enum cfi_section section)
{
    pthread_mutex_lock(&tables->lock);

    uint32_t number = id_map_get(&tables->numbers, (uintptr_t)image, section);

    if (!number) {
        array_push(&tables->tables, NEW(struct shared_table));
        pthread_mutex_init(&(*array_last(&tables->tables))->lock, NULL);
        number = (uint32_t)tables->tables.count;
        id_map_set(&tables->numbers, (uintptr_t)image, section, number);
    }

    struct shared_table *shared = tables->tables.items[number - 1];

    pthread_mutex_unlock(&tables->lock);
    return shared;
}

static void read_table(struct image *image, enum cfi_section section, struct cfi_table *table)
{
    const struct machine *machine = machine_by_id(image_machine(image));
    struct image_section header = {0};

    if (!machine)
        return;
    table->word_bytes = machine->word_bytes;
    table->is_debug_frame = section == SECTION_DEBUG_FRAME;
    table->section = image_section(image, table->is_debug_frame ? ".debug_frame" : ".eh_frame");
    if (!table->is_debug_frame)
        header = image_section(image, ".eh_frame_hdr");
    cfi_table_index(table, header);
}

const struct cfi_table *unwind_tables_get(struct unwind_tables *tables, struct image *image,
                                          enum cfi_section section)
{
    struct shared_table *shared = shared_table_for(tables, image, section);

    pthread_mutex_lock(&shared->lock);
    if (!shared->is_read)
        read_table(image, section, &shared->table);
    shared->is_read = true;
    pthread_mutex_unlock(&shared->lock);
    return &shared->table;
}

bool unwind_tables_range(struct unwind_tables *tables, struct image *image, uint64_t address,
                         uint64_t *start, uint64_t *size)
{
    struct cfi_entry entry;

    for (enum cfi_section section = 0; section < SECTION_END; section++) {
        if (cfi_table_find(unwind_tables_get(tables, image, section), address, &entry)) {
            *start = entry.start;
            *size = entry.size;
            return true;
        }
    }
    return false;
}
