#include "base/json.h"

#include <limits.h>
#include <stdint.h>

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
