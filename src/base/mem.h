/* Allocation that cannot fail: without memory the program stops, and the outbox is on disk. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array. Initialise with {0}, and free `items` when done. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be in parentheses */     \
        size_t count, capacity;                                                                    \
    }

/* Appends an uninitialised item and returns its address. */
#define ARRAY_PUSH(array)                                                                          \
    ((array)->items = mem_grow((array)->items, &(array)->capacity, (array)->count + 1,             \
                               sizeof(__typeof__(*(array)->items))),                               \
     &(array)->items[(array)->count++])

/* Aborts if `memory` is NULL. Wrap allocations made by libraries in this. */
void *mem_checked(void *memory) __attribute__((returns_nonnull));
void *mem_zeroed(size_t size) __attribute__((returns_nonnull));
/* The copy is followed by a zero byte. */
void *mem_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *mem_text(const char *text) __attribute__((returns_nonnull));
char *mem_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *mem_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));
void *mem_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
