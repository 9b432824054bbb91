#include "record/output/draft_pool.h"

#include <pthread.h>

struct slot {
    struct draft draft;
    bool is_packed;
};

struct draft_pool {
    int level;
    ARRAY(pthread_t) threads;
    pthread_mutex_t lock;
    pthread_cond_t was_added, was_packed;
    struct slot *slots;
    size_t slot_count;
    size_t added, begun, taken; /* each counts on, and is a slot's index modulo their number */
    bool ending;
};

static void *run(void *argument)
{
    struct draft_pool *pool = argument;
    struct chunk_packer *packer = chunk_packer_new(pool->level);

    pthread_setname_np(pthread_self(), "rec-packer");
    pthread_mutex_lock(&pool->lock);
    while (!pool->ending) {
        if (pool->begun == pool->added) {
            pthread_cond_wait(&pool->was_added, &pool->lock);
            continue;
        }

        struct slot *slot = &pool->slots[pool->begun++ % pool->slot_count];

        pthread_mutex_unlock(&pool->lock);
        draft_pack(&slot->draft, packer);
        pthread_mutex_lock(&pool->lock);
        slot->is_packed = true;
        pthread_cond_signal(&pool->was_packed);
    }
    pthread_mutex_unlock(&pool->lock);
    chunk_packer_free(packer);
    return NULL;
}

struct draft_pool *draft_pool_new(unsigned threads, int level)
{
    struct draft_pool *pool = NEW(struct draft_pool);
    pthread_t thread;

    pool->level = level;
    pool->slot_count = threads + 1;
    pool->slots = memory_zeroed(pool->slot_count, sizeof *pool->slots);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->was_added, NULL);
    pthread_cond_init(&pool->was_packed, NULL);
    while (pool->threads.count < threads && pthread_create(&thread, NULL, run, pool) == 0)
        array_push(&pool->threads, thread);
    if (pool->threads.count)
        return pool;
    draft_pool_free(pool);
    return NULL;
}

void draft_pool_free(struct draft_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->ending = true;
    pthread_cond_broadcast(&pool->was_added);
    pthread_mutex_unlock(&pool->lock);
    array_each (thread, &pool->threads)
        pthread_join(*thread, NULL);
    array_free(&pool->threads);
    for (size_t i = 0; i < pool->slot_count; i++)
        draft_free(&pool->slots[i].draft);
    free(pool->slots);
    pthread_cond_destroy(&pool->was_added);
    pthread_cond_destroy(&pool->was_packed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

size_t draft_pool_count(const struct draft_pool *pool)
{
    return pool ? pool->added - pool->taken : 0;
}

bool draft_pool_is_full(const struct draft_pool *pool)
{
    return draft_pool_count(pool) == pool->slot_count;
}

void draft_pool_add(struct draft_pool *pool, struct draft *draft)
{
    struct slot *slot = &pool->slots[pool->added % pool->slot_count];
    struct draft spare = slot->draft;

    *slot = (struct slot){*draft};
    spare.header.kind = draft->header.kind;
    *draft = spare;
    draft_clear(draft);
    pthread_mutex_lock(&pool->lock);
    pool->added++;
    pthread_cond_signal(&pool->was_added);
    pthread_mutex_unlock(&pool->lock);
}

struct draft *draft_pool_take(struct draft_pool *pool)
{
    struct slot *slot = &pool->slots[pool->taken++ % pool->slot_count];

    pthread_mutex_lock(&pool->lock);
    while (!slot->is_packed)
        pthread_cond_wait(&pool->was_packed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return &slot->draft;
}
