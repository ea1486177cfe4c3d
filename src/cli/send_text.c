#include "cli/send_text.h"

#include <stdlib.h>
#include <string.h>

void send_text_split(const char *text, bool as_code, struct markup_parts *parts)
{
    text += strspn(text, "\n");
    size_t size = strlen(text);
    while (size && text[size - 1] == '\n')
        size--;
    char *escaped =
        markup_escape(text, size, as_code ? MARKUP_LINES : MARKUP_LINES_AND_CODE_BLOCKS);
    markup_split(escaped, MARKUP_PART_BYTES, parts);
    free(escaped);
    for (size_t i = 0; as_code && i < parts->texts.count; i++) {
        char *bare = parts->texts.items[i];
        parts->texts.items[i] = mem_format("```\n%s\n```", bare);
        free(bare);
    }
}
