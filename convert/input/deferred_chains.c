#include "convert/input/deferred_chains.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

bool deferred_chains_add(struct deferred_chains *deferred, const struct kernel_record *record,
                         uint32_t tid)
{
    struct cursor cursor = cursor_over(record->body);
    uint64_t cookie = cursor_u64(&cursor), count = cursor_u64(&cursor);
    struct bytes chain = cursor_bytes(&cursor, MIN(count, UINT32_MAX) * sizeof(uint64_t));

    if (chain.size)
        id_map_set(&deferred->by_cookie, cookie, tid, interner_add(&deferred->chains, chain));
    return !cursor.failed;
}

void deferred_chains_free(struct deferred_chains *deferred)
{
    interner_free(&deferred->chains);
    id_map_free(&deferred->by_cookie);
}

void deferred_chains_complete(const struct deferred_chains *deferred, struct kernel_sample *sample,
                              struct buffer *scratch)
{
    size_t count = sample->callchain.size / sizeof(uint64_t);

    if (count < 2 || word_at(sample->callchain, count - 2) != CONTEXT_USER_DEFERRED)
        return;

    uint64_t cookie = word_at(sample->callchain, count - 1);
    /* The record has a tid only if the event asked for sample_id_all. */
    uint32_t number = id_map_get(&deferred->by_cookie, cookie, sample->origin.tid)
                          ?: id_map_get(&deferred->by_cookie, cookie, 0);

    scratch->size = 0;
    buffer_put(scratch, sample->callchain.data, (count - 2) * sizeof(uint64_t));
    if (number) {
        struct bytes chain = deferred->chains.entries.items[number - 1];

        buffer_put_u64(scratch, (uint64_t)PERF_CONTEXT_USER);
        buffer_put(scratch, chain.data, chain.size);
    }
    sample->callchain = buffer_bytes(scratch);
}
