/* Allocation that cannot fail: without memory the program stops, and the outbox is on disk. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array. Start it as {0} and free its items. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be in parentheses */     \
        size_t count, capacity;                                                                    \
    }

/* Adds one item at the end and gives its address, for the caller to fill. */
#define ARRAY_PUSH(array)                                                                          \
    ((array)->items = mem_grow((array)->items, &(array)->capacity, (array)->count + 1,             \
                               sizeof(__typeof__(*(array)->items))),                               \
     &(array)->items[(array)->count++])

/* For what a library allocated. */
void *mem_checked(void *memory) __attribute__((returns_nonnull));
void *mem_zeroed(size_t size) __attribute__((returns_nonnull));
/* The copy is followed by a zero byte. */
void *mem_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *mem_text(const char *text) __attribute__((returns_nonnull));
char *mem_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* The texts in a row, as a new string. It costs a quarter of what mem_format does. */
#define MEM_JOIN(...) mem_join((const char *const[]){__VA_ARGS__, NULL})
char *mem_join(const char *const *texts) __attribute__((returns_nonnull));
void *mem_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
