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
    return mem_checked(calloc(1, size ? size : 1));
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
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const bool is_made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    return mem_checked(is_made ? text : NULL);
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return items;
    *capacity = needed > *capacity * 2 ? needed : *capacity * 2;
    return mem_checked(reallocarray(items, *capacity, item_size));
}
