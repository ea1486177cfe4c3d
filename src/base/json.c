#include "base/json.h"

#include "base/mem.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DOCUMENT_BYTES = 64 << 20,
};

/* What jansson allocates for each character outside a string. A comma pays for a number too. */
static const uint8_t allocated_bytes[UCHAR_MAX + 1] = {
    ['{'] = 224,
    ['['] = 128,
    ['"'] = 72,
    [','] = 40,
};

bool json_is_too_large(const char *text, size_t size)
{
    size_t total_bytes = 0;
    bool in_string = false;
    for (size_t at = 0; at < size && total_bytes <= MAX_DOCUMENT_BYTES; at++) {
        total_bytes += in_string ? 1 : allocated_bytes[(unsigned char)text[at]];
        if (text[at] == '"')
            in_string = !in_string;
        else if (in_string && text[at] == '\\')
            at++;
    }
    return total_bytes > MAX_DOCUMENT_BYTES;
}

json_t *json_parse_bounded(const char *text, size_t size, size_t flags)
{
    return json_is_too_large(text, size) ? NULL : json_loadb(text, size, flags, NULL);
}

/* Overwrites a number at `digits` that no double can hold. Returns the number's length. */
static size_t clamp_number(char *digits)
{
    static const char largest[] = {'1', 'e', '3', '0', '8'}; /* no larger number is shorter */
    const size_t length = strspn(digits, "0123456789.eE+-");
    char *end;
    if (isinf(strtod(digits, &end)) && end == digits + length) {
        memset(digits, ' ', length);
        memcpy(digits, largest, sizeof largest);
    }
    return length;
}

json_t *json_parse_any_numbers(const char *text, size_t size, size_t flags, json_error_t *fault)
{
    char *copy = mem_copy(text, size);
    bool in_string = false;
    for (size_t at = 0; at < size; at++) {
        if (copy[at] == '"')
            in_string = !in_string;
        else if (in_string)
            at += copy[at] == '\\';
        else if (copy[at] >= '0' && copy[at] <= '9')
            at += clamp_number(copy + at) - 1;
    }
    json_t *json = json_loadb(copy, size, flags | JSON_DECODE_INT_AS_REAL, fault);
    free(copy);
    return json;
}
