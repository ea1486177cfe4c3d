#include "base/mem.h"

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

char *mem_vformat(const char *format, va_list arguments)
{
    char *text;
    return mem_checked(vasprintf(&text, format, arguments) >= 0 ? text : NULL);
}

char *mem_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return items;
    *capacity = needed > *capacity * 2 ? needed : *capacity * 2;
    return mem_checked(reallocarray(items, *capacity, item_size));
}
