#include "message/pages.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* What markup_split keeps free in a part, to close and reopen a code block. */
    FENCES_BYTES = 8,
};

size_t pages_room(const struct pages *pages)
{
    const size_t used = pages->last_bytes + 1;
    return pages->parts.texts.count && used < pages->max_bytes ? pages->max_bytes - used : 0;
}

/* Gives each link a line of its own, since markup_split cuts no line that fits in a part. */
static void print_links_apart(FILE *stream, const char *line, size_t size, size_t max_line_bytes)
{
    for (const char *at = line; at < line + size;) {
        const bool is_link = text_after(at, "http://") || text_after(at, "https://");
        const size_t length = is_link ? strcspn(at, " \t\n`") : 1;
        if (!is_link)
            fputc(*at, stream);
        else if (length <= max_line_bytes)
            fprintf(stream, "\n%.*s\n", (int)length, at);
        else
            fputs("(a link is left out, as it is too long)", stream);
        at += length;
    }
}

static void add_split(struct pages *pages, const char *text)
{
    const size_t max_line_bytes = pages->max_bytes - FENCES_BYTES;
    char *joined;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&joined, &size));
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if (length > max_line_bytes)
            print_links_apart(stream, text, length, max_line_bytes);
        else
            fwrite(text, 1, length, stream);
        if (text[length])
            fputc('\n', stream);
    }
    fclose(stream);
    markup_split(mem_checked(joined), pages->max_bytes, &pages->parts);
    free(joined);
}

void pages_add(struct pages *pages, const char *separator, const char *text)
{
    const size_t size = strlen(text), count = pages->parts.texts.count;
    if (!size)
        return;
    if (count && pages->last_bytes + strlen(separator) + size <= pages->max_bytes) {
        char *last = pages->parts.texts.items[count - 1];
        pages->parts.texts.items[count - 1] = mem_format("%s%s%s", last, separator, text);
        free(last);
    } else if (size <= pages->max_bytes) {
        *ARRAY_PUSH(&pages->parts.texts) = mem_text(text);
    } else {
        add_split(pages, text);
    }
    if (pages->parts.texts.count)
        pages->last_bytes = strlen(pages->parts.texts.items[pages->parts.texts.count - 1]);
}
