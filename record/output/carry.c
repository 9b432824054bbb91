#include "record/output/carry.h"

#include "format/support/units.h"

void carry_add(struct carry *carry, const struct item *item)
{
    if (item->type != ITEM_SIDE_BAND && !carry->cutting)
        return;

    struct item copy = *item;

    copy.data = (struct buffer){0};
    buffer_put(&copy.data, item->data.data, item->data.size);
    array_push(&carry->items, copy);
}

/* The first `count` items, and all snapshots. */
static void drop(struct carry *carry, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < carry->items.count; i++) {
        struct item *item = &carry->items.items[i];

        if (i >= count && item->type == ITEM_SIDE_BAND)
            carry->items.items[kept++] = *item;
        else
            buffer_free(&item->data);
    }
    carry->items.count = kept;
}

void carry_age(struct carry *carry, uint64_t time_ns)
{
    if (carry->cutting || time_ns < carry->aged_ns + NS_PER_S)
        return;
    drop(carry, carry->aged_count);
    carry->aged_ns = time_ns;
    carry->aged_count = carry->items.count;
}

void carry_end_cut(struct carry *carry)
{
    carry->cutting = false;
    drop(carry, 0);
}

void carry_free(struct carry *carry)
{
    drop(carry, SIZE_MAX);
    array_free(&carry->items);
}
