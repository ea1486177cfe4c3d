#include "message/words.h"

#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* U+2010 to U+2027: dashes, curly quotes, bullets and the ellipsis. */
static bool is_wide_punctuation(const char *at)
{
    return strncmp(at, "\xE2\x80", 2) == 0 && (unsigned char)at[2] >= 0x90 &&
           (unsigned char)at[2] <= 0xA7;
}

static bool is_letter_or_digit(const char *at)
{
    return (unsigned char)*at < 0x80 ? isalnum((unsigned char)*at) : !is_wide_punctuation(at);
}

size_t word_bytes(const char *at)
{
    const bool continues_character = ((unsigned char)*at & 0xC0) == 0x80;
    const char *next = at + (*at && strchr("-+/@", *at)), *end = at;
    while (!continues_character && is_letter_or_digit(next)) {
        while (is_letter_or_digit(next))
            next++;
        end = next + (*next == '%');
        const bool groups_digits =
            *next == ',' && isdigit((unsigned char)next[-1]) && isdigit((unsigned char)next[1]);
        next += groups_digits ? 1 : strspn(next, ".-_:/+@%");
    }
    return (size_t)(end - at);
}

size_t bare_link_bytes(const char *at)
{
    const size_t size = word_bytes(at);
    if (!size)
        return 0;
    const char *slash = memchr(at, '/', size), *host_end = slash ? slash : at + size;
    const char *dot = memrchr(at, '.', (size_t)(host_end - at));
    const bool has_path = *host_end == '/' || (*host_end && strchr("?#", *host_end) &&
                                               isgraph((unsigned char)host_end[1]));
    const bool has_scheme = memmem(at, size, "://", 3) || strncmp(at + size, "://", 3) == 0;
    const bool has_host =
        dot && (isalpha((unsigned char)dot[1]) || memchr(dot, ':', (size_t)(host_end - dot)));
    return has_scheme || (has_host && has_path) ? strcspn(at, " \t\r\n") : 0;
}

/* A new string with a control code around each word, and around each byte between words. */
static char *mark_edges(const char *text)
{
    const char edge = '\x1F';
    char *marked = mem_zeroed(2 * strlen(text) + 2), *end = marked;
    for (*end++ = edge; *text; *end++ = edge) {
        const size_t word_size = word_bytes(text), size = word_size ? word_size : 1;
        end = mempcpy(end, text, size);
        text += size;
    }
    return marked;
}

/* One search of the marked texts takes linear time, which a comparison at each word would not. */
bool words_contain(const char *text, const char *part)
{
    char *marked_text = mark_edges(text), *marked_part = mark_edges(part);
    const bool contains = strstr(marked_text, marked_part);
    free(marked_text);
    free(marked_part);
    return contains;
}
