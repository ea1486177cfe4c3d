#include "gateway/notify/plain_text.h"

#include "message/markup.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ZERO_WIDTH_SPACE "\u200B"
/* The three share no escape, and Mattermost makes a link of any <this|that>. */
#define FULL_WIDTH_LESS_THAN "\uFF1C"

/* Markdown would read "&#64;" and "&commat;" as '@'. */
static bool starts_entity(const char *after)
{
    const size_t length = strcspn(after, "; &");
    return length && after[length] == ';';
}

static bool needs_break_after(const char *line, const char *at)
{
    switch (*at) {
    case '@':
        return at == line || !isalnum((unsigned char)at[-1]);
    case ']':
        return at[1] == '(' || at[1] == '[';
    case '&':
        return starts_entity(at + 1);
    default:
        return false;
    }
}

char *plain_text_line(const char *text)
{
    char *line = markup_escape(text, strlen(text), MARKUP_ONE_LINE), *plain;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&plain, &size));
    for (const char *at = line; *at; at++) {
        if (*at == '<')
            fputs(FULL_WIDTH_LESS_THAN, stream);
        else
            fputc(*at, stream);
        if (needs_break_after(line, at))
            fputs(ZERO_WIDTH_SPACE, stream);
    }
    fclose(stream);
    free(line);
    return mem_checked(plain);
}
