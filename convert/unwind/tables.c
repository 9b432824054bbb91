#include "convert/unwind/tables.h"

#include "convert/unwind/cfi/machine.h"
#include "format/support/once.h"

/* Fewer rules are derived faster than an entry is written. */
enum { BUCKET_COUNT = 1024, MIN_CACHED_RULES = 200 };

struct image_tables {
    struct image *image;
    struct image_tables *next;
    struct once read[SECTION_END], rules_opened;
    struct cfi_table tables[SECTION_END];
    struct memo rules;
};

/* The lists only grow, at their heads, so a look-up takes no lock. */
struct unwind_tables {
    struct image_tables *_Atomic buckets[BUCKET_COUNT];
};

struct unwind_tables *unwind_tables_new(void)
{
    return NEW(struct unwind_tables);
}

void unwind_tables_free(struct unwind_tables *tables)
{
    for (size_t i = 0; tables && i < BUCKET_COUNT; i++) {
        for (struct image_tables *own = tables->buckets[i], *next; own; own = next) {
            next = own->next;
            for (enum cfi_section section = 0; section < SECTION_END; section++)
                cfi_table_free(&own->tables[section]);
            if (memo_is_kept(&own->rules))
                memo_close(&own->rules, image_is_sound(own->image) ? MIN_CACHED_RULES : SIZE_MAX);
            free(own);
        }
    }
    free(tables);
}

static struct image_tables *tables_of(struct unwind_tables *tables, struct image *image)
{
    __auto_type bucket = &tables->buckets[hash_pair((uintptr_t)image, 0) % BUCKET_COUNT];

    for (;;) {
        struct image_tables *head = *bucket;

        for (struct image_tables *own = head; own; own = own->next)
            if (own->image == image)
                return own;

        struct image_tables *added = NEW(struct image_tables);

        *added = (struct image_tables){image, head};
        if (atomic_compare_exchange_strong(bucket, &head, added))
            return added;
        free(added);
    }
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
    struct image_tables *own = tables_of(tables, image);

    if (once_begin(&own->read[section])) {
        read_table(image, section, &own->tables[section]);
        once_end(&own->read[section]);
    }
    return &own->tables[section];
}

struct memo *unwind_tables_rules(struct unwind_tables *tables, struct image *image)
{
    struct image_tables *own = tables_of(tables, image);

    if (once_begin(&own->rules_opened)) {
        memo_open(&own->rules, cache_key_named(image_cache_key(image), "rules"));
        once_end(&own->rules_opened);
    }
    return &own->rules;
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
