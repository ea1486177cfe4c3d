#include "base/map.h"

#include "base/mem.h"

#include <stdint.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

/* A word at a time. uthash's own goes by bytes, and many keys are over a hundred long. */
static unsigned hash_of(const void *key, size_t size)
{
    const unsigned char *next = key;
    uint64_t hash = size, word = 0;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *next++;
    return (unsigned)mix(mix(hash, word), 0);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_of(key, size))
#include <uthash.h>

/* Each entry in a chain costs a cache miss, so a table grows sooner than uthash's 10 would. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

struct map_entry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

static struct map_entry *find(const struct map *map, const void *key, size_t key_size)
{
    struct map_entry *entry;
    HASH_FIND(hh, map->entries, key, (unsigned)key_size, entry);
    return entry;
}

void *map_get(const struct map *map, const void *key, size_t key_size)
{
    const struct map_entry *entry = find(map, key, key_size);
    return entry ? entry->value : NULL;
}

void map_put(struct map *map, const void *key, size_t key_size, void *value)
{
    struct map_entry *entry = mem_zeroed(sizeof *entry + key_size);
    entry->value = value;
    memcpy(entry->key, key, key_size);
    HASH_ADD_KEYPTR(hh, map->entries, entry->key, (unsigned)key_size, entry);
}

void map_remove(struct map *map, const void *key, size_t key_size)
{
    struct map_entry *entry = find(map, key, key_size);
    if (entry) {
        HASH_DEL(map->entries, entry);
        free(entry);
    }
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->entries);
}

void map_clear(struct map *map, void (*release)(void *value))
{
    struct map_entry *cursor = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (cursor) {
        struct map_entry *entry = cursor;
        void *value = map_step(&cursor);
        if (release)
            release(value);
        free(entry);
    }
}

void *map_step(struct map_entry **cursor)
{
    const struct map_entry *entry = *cursor;
    if (!entry)
        return NULL;
    *cursor = entry->hh.next;
    return entry->value;
}
