#include "base/map.h"

#include "base/mem.h"

#include <uthash.h>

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
