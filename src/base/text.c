#include "base/text.h"

#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

bool text_copy(char *to, size_t size, const char *from)
{
    if (!from)
        from = "";
    const size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
    return from[length] == '\0';
}

const char *text_after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

size_t text_cut(const char *text, size_t max_bytes)
{
    size_t size = strnlen(text, max_bytes);
    while (size && ((unsigned char)text[size] & 0xC0) == 0x80)
        size--;
    return size;
}

/* Reads one character and gives its length. An invalid byte reads as '?'. */
static size_t next_character(const char *text, wchar_t *character)
{
    mbstate_t state = {0};
    const size_t available = strnlen(text, 4);
    const size_t length = mbrtowc(character, text, available, &state);
    if (length <= available)
        return length;
    *character = L'?';
    return 1;
}

static bool changes_direction(wchar_t character)
{
    return (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *text_inert(const char *text)
{
    char *inert = mem_zeroed(strlen(text) + 1);
    char *end = inert;
    while (*text) {
        wchar_t character;
        const size_t length = next_character(text, &character);
        if (character != L'?' && iswprint((wint_t)character) && !changes_direction(character))
            end = mempcpy(end, text, length);
        else
            *end++ = '?';
        text += length;
    }
    return inert;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        wchar_t character;
        text += next_character(text, &character);
        const int columns = wcwidth(character);
        width += columns < 0 ? 1 : (size_t)columns;
    }
    return width;
}
