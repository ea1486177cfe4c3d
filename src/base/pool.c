#include "base/pool.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* So that the sanitizer still sees the use of an item that was given back. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum {
    ITEMS_PER_BLOCK = 256,
};

static void add_free(struct pool *pool, void *item)
{
    memcpy(item, (const void *)&pool->first_free, sizeof pool->first_free);
    pool->first_free = item;
    ASAN_POISON_MEMORY_REGION(item, pool->item_size);
}

static void add_block(struct pool *pool)
{
    assert(pool->item_size && pool->item_size % sizeof(void *) == 0);
    char *block = mem_zeroed(ITEMS_PER_BLOCK * pool->item_size);
    *ARRAY_PUSH(&pool->blocks) = block;
    for (size_t i = ITEMS_PER_BLOCK; i > 0; i--)
        add_free(pool, block + (i - 1) * pool->item_size);
}

void *pool_take(struct pool *pool)
{
    if (!pool->first_free)
        add_block(pool);
    void *item = pool->first_free;
    ASAN_UNPOISON_MEMORY_REGION(item, pool->item_size);
    memcpy((void *)&pool->first_free, item, sizeof pool->first_free);
    pool->taken_count++;
    return item;
}

void pool_give_back(struct pool *pool, void *item)
{
    assert(pool->taken_count > 0);
    pool->taken_count--;
    add_free(pool, item);
}

void pool_release(struct pool *pool)
{
    assert(pool->taken_count == 0);
    for (size_t i = 0; i < pool->blocks.count; i++)
        free(pool->blocks.items[i]);
    free((void *)pool->blocks.items);
    *pool = (struct pool){.item_size = pool->item_size};
}
