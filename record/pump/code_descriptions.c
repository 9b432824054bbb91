#include "record/pump/code_descriptions.h"

#include "format/support/units.h"

#define MAX_TOTAL_BYTES (16 * MIB)
/* Code that has rested for this long is sent again before it is next used. */
#define KEEP_NS (UINT64_C(4) << CODE_RESEND_SHIFT)

static size_t cost_of(size_t description_bytes)
{
    return description_bytes + 2 * sizeof(struct code_description);
}

static void forget_unused(struct code_descriptions *all, uint64_t time_ns)
{
    size_t kept = 0;

    id_map_free(&all->row_by_id);
    array_each (row, &all->rows) {
        if (row->used_ns + KEEP_NS < time_ns) {
            all->total_bytes -= cost_of(row->bytes.size);
            buffer_free(&row->bytes);
        } else {
            all->rows.items[kept++] = *row;
            id_map_set(&all->row_by_id, row->id, 0, (uint32_t)kept);
        }
    }
    all->rows.count = kept;
    all->swept_ns = time_ns;
}

struct code_description *code_descriptions_use(struct code_descriptions *all, uint64_t id,
                                               uint64_t time_ns)
{
    uint32_t number = id_map_get(&all->row_by_id, id, 0);

    if (!number)
        return NULL;

    struct code_description *row = &all->rows.items[number - 1];

    row->used_ns = MAX(row->used_ns, time_ns);
    return row;
}

struct code_description *code_descriptions_add(struct code_descriptions *all, uint64_t id,
                                               struct bytes description, uint64_t time_ns)
{
    if (time_ns > all->swept_ns + KEEP_NS / 2)
        forget_unused(all, time_ns);

    struct code_description *row = code_descriptions_use(all, id, time_ns);

    /* Another one with this id goes to the tape each time, so that conv sees the clash. */
    if (row)
        return bytes_equal(buffer_bytes(&row->bytes), description) ? row : NULL;
    if (all->total_bytes + cost_of(description.size) > MAX_TOTAL_BYTES)
        return NULL;
    all->total_bytes += cost_of(description.size);
    array_push(&all->rows, (struct code_description){.id = id, .used_ns = time_ns});
    id_map_set(&all->row_by_id, id, 0, (uint32_t)all->rows.count);
    row = array_last(&all->rows);
    buffer_put(&row->bytes, description.data, description.size);
    return row;
}

void code_descriptions_free(struct code_descriptions *all)
{
    array_each (row, &all->rows)
        buffer_free(&row->bytes);
    array_free(&all->rows);
    id_map_free(&all->row_by_id);
}
