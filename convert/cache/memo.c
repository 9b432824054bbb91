#include "convert/cache/memo.h"

#include "format/support/sort.h"
#include "format/support/units.h"

#define MAX_ITEM_BYTES (256 * MIB)
/* Beyond this size, an entry is only written again when it would grow by an eighth. */
#define CHEAP_BYTES (512 * KIB)

enum { PART_ROWS, PART_ITEMS, ALIGNMENT = 8 };

static void draft_free(struct memo_draft *draft)
{
    array_free(&draft->rows);
    buffer_free(&draft->items);
    id_map_free(&draft->item_by_hash);
    *draft = (struct memo_draft){0};
}

static memo_row_array known_rows(const struct memo *memo)
{
    memo_row_array rows = {0};

    array_show(&rows, memo->entry.parts[PART_ROWS]);
    return rows;
}

void memo_open(struct memo *memo, struct cache_key key)
{
    *memo = (struct memo){key};
    cache_get(key, &memo->entry);
}

struct memo_answer memo_recall(const struct memo *memo, uint64_t address)
{
    memo_row_array rows = known_rows(memo);
    size_t index = first_index_where(i, rows.count, rows.items[i].address >= address);

    if (index == rows.count || rows.items[index].address != address)
        return (struct memo_answer){0};

    const uint8_t *base = memo->entry.parts[PART_ITEMS].data + rows.items[index].base;

    return (struct memo_answer){base + rows.items[index].item, base};
}

uint32_t memo_draft_item(struct memo_draft *draft, struct bytes item)
{
    static const uint8_t zeros[ALIGNMENT];

    /* A draft that has outgrown the limit is dropped when it is handed in. */
    if (!item.size || draft->items.size > MAX_ITEM_BYTES)
        return 0;

    uint64_t hash = hash_bytes(item);
    uint32_t number = id_map_get(&draft->item_by_hash, hash, (uint32_t)item.size);

    if (number && memcmp(draft->items.data + number, item.data, item.size) == 0)
        return number;
    if (!draft->items.size)
        buffer_put(&draft->items, zeros, ALIGNMENT);
    number = (uint32_t)draft->items.size;
    buffer_put(&draft->items, item.data, item.size);
    buffer_put(&draft->items, zeros, -item.size % ALIGNMENT);
    id_map_set(&draft->item_by_hash, hash, (uint32_t)item.size, number);
    return number;
}

void memo_draft_answer(struct memo_draft *draft, uint64_t address, struct bytes item)
{
    uint32_t number = memo_draft_item(draft, item);

    array_push(&draft->rows, (struct memo_row){address, 0, number});
}

static void append(struct memo_draft *to, memo_row_array rows, struct bytes items)
{
    if (to->items.size + items.size > MAX_ITEM_BYTES)
        return;
    array_each (row, &rows)
        array_push(&to->rows, (struct memo_row){row->address, row->base + (uint32_t)to->items.size,
                                                row->item});
    buffer_put(&to->items, items.data, items.size);
}

void memo_hand_in(struct memo *memo, struct memo_draft *draft)
{
    if (draft->rows.count) {
        pthread_mutex_lock(&memo->lock);
        append(&memo->news, draft->rows, buffer_bytes(&draft->items));
        pthread_mutex_unlock(&memo->lock);
    }
    draft_free(draft);
}

static void keep(struct memo *memo)
{
    memo_row_array *rows = &memo->news.rows;
    size_t count = 0;

    append(&memo->news, known_rows(memo), memo->entry.parts[PART_ITEMS]);
    array_sort_by(rows, address);
    array_each (row, rows)
        if (!count || rows->items[count - 1].address != row->address)
            rows->items[count++] = *row;
    rows->count = count;
    cache_put(memo->key, (struct bytes[CACHE_MAX_PARTS]){
                             [PART_ROWS] = array_bytes(rows),
                             [PART_ITEMS] = buffer_bytes(&memo->news.items),
                         });
}

void memo_close(struct memo *memo, size_t min_count)
{
    size_t count = memo->news.rows.count;

    if (count && count >= min_count &&
        (memo->entry.mapping.size < CHEAP_BYTES || count >= known_rows(memo).count / 8))
        keep(memo);
    draft_free(&memo->news);
    cache_entry_release(&memo->entry);
    *memo = (struct memo){0};
}
