/*
 * Memory for many small items of one size. From malloc, long-lived items land among short-lived
 * ones and cost about a third more. Start one as {.item_size = sizeof(type)}.
 */
#pragma once

#include "base/mem.h"

struct pool {
    size_t item_size; /* a multiple of a pointer's */
    size_t taken_count;
    void *first_free; /* each free item begins with the address of the next */
    ARRAY(char *) blocks;
};

/* The item is not zeroed. */
void *pool_take(struct pool *pool) __attribute__((returns_nonnull));
void pool_give_back(struct pool *pool, void *item);
/* Every item must have been given back. */
void pool_release(struct pool *pool);
