#include "base/mem.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *mem_checked(void *memory)
{
    if (!memory) {
        fputs("chatquota: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *mem_zeroed(size_t size)
{
    /* calloc skips glibc's per-thread cache, and the compiler would turn a memset into calloc. */
    void *memory = mem_checked(malloc(size ? size : 1));
    explicit_bzero(memory, size);
    return memory;
}

void *mem_copy(const void *bytes, size_t size)
{
    char *copy = mem_checked(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *mem_text(const char *text)
{
    return mem_copy(text, strlen(text));
}

char *mem_format(const char *format, ...)
{
    /* Most texts are short, and vasprintf allocates twice for each. */
    char short_text[256];
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (length < sizeof short_text)
        return mem_copy(short_text, length);

    char *text;
    va_start(arguments, format);
    const bool is_made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    return mem_checked(is_made ? text : NULL);
}

char *mem_join(const char *const *texts)
{
    size_t size = 1;
    for (size_t i = 0; texts[i]; i++)
        size += strlen(texts[i]);
    char *joined = mem_checked(malloc(size)), *end = joined;
    *end = '\0';
    while (*texts)
        end = stpcpy(end, *texts++);
    return joined;
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return items;
    *capacity = needed > *capacity * 2 ? needed : *capacity * 2;
    return mem_checked(reallocarray(items, *capacity, item_size));
}
