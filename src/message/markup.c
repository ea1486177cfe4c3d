#include "message/markup.h"

#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

#define ZERO_WIDTH_SPACE "\u200B"
#define REPLACEMENT "\uFFFD"
#define FENCE "```"
#define BLANKS " \t\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    FENCE_BYTES = sizeof FENCE - 1,
    MAX_CODE_POINT = 0x10FFFF,
};

/* `at` starts with ESC [. Under tmux and screen, a shift-in code follows the reset of colours. */
static size_t colour_or_erase_bytes(const char *at)
{
    const size_t length = 2 + strspn(at + 2, "0123456789;:");
    if (at[length] != 'm' && at[length] != 'K')
        return 0;
    return length + 1 + (at[length + 1] == '\x0F');
}

/* `at` starts with ESC ]. A link has one of these on each side of its words. */
static size_t link_or_title_bytes(const char *at)
{
    const size_t length = 2 + strcspn(at + 2, "\a\x1B\r\n");
    if (at[length] == '\a')
        return length + 1;
    return at[length] == '\x1B' && at[length + 1] == '\\' ? length + 2 : 0;
}

/* The length of a sequence at `at` that only styles a terminal's text, or 0. A zero byte follows
 * the text. */
static size_t terminal_sequence_bytes(const char *at)
{
    if (at[0] != '\x1B')
        return 0;
    if (at[1] == '[')
        return colour_or_erase_bytes(at);
    if (at[1] == ']')
        return link_or_title_bytes(at);
    const bool picks_character_set =
        (at[1] == '(' || at[1] == ')') && at[2] && strchr("AB012", at[2]);
    return picks_character_set ? 3 : 0;
}

/* Leaves valid characters, and no control code but tabs and line ends. */
static char *make_printable(const char *text, size_t size, char line_end)
{
    char *copy = mem_copy(text, size), *printable;
    size_t printable_size;
    FILE *stream = mem_checked(open_memstream(&printable, &printable_size));
    for (size_t at = 0, length; at < size; at += length) {
        if ((length = terminal_sequence_bytes(copy + at)))
            continue;
        wchar_t character;
        length = mbrtowc(&character, copy + at, size - at, &(mbstate_t){0});
        if (length == 0 || length > size - at) {
            length = 1;
            fputs(REPLACEMENT, stream);
        } else if (character == '\r' || character == '\n') {
            length += character == '\r' && copy[at + 1] == '\n';
            fputc(line_end, stream);
        } else if ((character < ' ' && character != '\t') || character > MAX_CODE_POINT) {
            fputs(REPLACEMENT, stream);
        } else {
            fwrite(copy + at, 1, length, stream);
        }
    }
    fclose(stream);
    free(copy);
    return mem_checked(printable);
}

/* `after` follows a '<'. A shell reads `< users/list` from a file, so with a blank the tag must
 * end. */
static bool starts_mention(const char *after)
{
    static const char *const starts[] = {"users/", "customEmojis/", "chat-user", "chat-emoji",
                                         "chat-citation"};
    const char *name = after + strspn(after, " ");
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(name, starts[i], strlen(starts[i])) == 0)
            return name == after || name[strcspn(name, "<>" BLANKS)] == '>';
    return false;
}

static bool starts_with_url(const char *text)
{
    const size_t scheme_bytes = strspn(text, LETTERS);
    return strncmp(text + scheme_bytes, "://", strlen("://")) == 0 ||
           strncmp(text, "//", strlen("//")) == 0 ||
           strncasecmp(text, "mailto:", strlen("mailto:")) == 0;
}

/* `after` follows a '<'. An address without a scheme, as in <example.com|words>, must be a whole
 * tag. */
static bool starts_chat_link(const char *after)
{
    const size_t address_bytes = strcspn(after, "<>|\n");
    if (after[address_bytes] != '|')
        return false;
    if (starts_with_url(after + strspn(after, " ")))
        return true;
    const char *words = after + address_bytes + 1;
    const size_t words_bytes = strcspn(words, "<>\n");
    return strcspn(after, "|" BLANKS) == address_bytes && strcspn(after, ".:|") < address_bytes &&
           words[words_bytes] == '>' && words_bytes && words[words_bytes - 1] != ' ';
}

/* `after` follows a ']', as in Markdown's [words](url). */
static bool continues_markdown_link(const char *after)
{
    return *after == '(' && starts_with_url(after + 1 + strspn(after + 1, "<" BLANKS));
}

static bool needs_break_after(const char *text, const char *at, enum markup_layout layout)
{
    switch (*at) {
    case '<':
        return starts_mention(at + 1) || starts_chat_link(at + 1);
    case ']':
        return layout != MARKUP_LINES && continues_markdown_link(at + 1);
    case '`':
        return layout != MARKUP_LINES_AND_CODE_BLOCKS && at > text &&
               strncmp(at - 1, FENCE, FENCE_BYTES) == 0;
    default:
        return false;
    }
}

char *markup_escape(const char *text, size_t size, enum markup_layout layout)
{
    char *printable = make_printable(text, size, layout == MARKUP_ONE_LINE ? ' ' : '\n'), *escaped;
    size_t escaped_size;
    FILE *stream = mem_checked(open_memstream(&escaped, &escaped_size));
    for (const char *at = printable; *at; at++) {
        fputc(*at, stream);
        if (needs_break_after(printable, at, layout))
            fputs(ZERO_WIDTH_SPACE, stream);
    }
    fclose(stream);
    free(printable);
    return mem_checked(escaped);
}

/* How much of the text goes in a part with that much room. */
static size_t part_bytes(const char *text, size_t room)
{
    if (strnlen(text, room + 1) <= room)
        return strlen(text);
    const char *cut = memrchr(text + 1, '\n', room);
    /* A line that fits in no part is split here and now, and not left to start the next one. */
    if (cut &&
        (memchr(cut + 1, '\n', strnlen(cut + 1, room + 1)) || strnlen(cut + 1, room + 1) <= room))
        return (size_t)(cut - text);
    if ((cut = memrchr(text + room / 2, ' ', room - room / 2)))
        return (size_t)(cut + 1 - text);
    size_t size = room;
    while (((unsigned char)text[size] & 0xC0) == 0x80)
        size--;
    size_t run = 0;
    while (run < size && text[size] == '`' && text[size - run - 1] == '`')
        run++;
    return size - run % FENCE_BYTES;
}

static bool toggles_code_block(const char *text, size_t size)
{
    bool toggles = false;
    for (const char *at = text; (at = memmem(at, size - (size_t)(at - text), FENCE, FENCE_BYTES));
         at += FENCE_BYTES)
        toggles = !toggles;
    return toggles;
}

void markup_split(const char *text, size_t max_bytes, struct markup_parts *parts)
{
    const size_t fences_bytes = 2 * strlen(FENCE "\n");
    assert(max_bytes >= 4 * fences_bytes);
    for (bool in_code = false; *text;) {
        const size_t size = part_bytes(text, max_bytes - fences_bytes);
        const char *opening = in_code ? FENCE "\n" : "";
        in_code ^= toggles_code_block(text, size);
        char *own = mem_copy(text, size);
        if (own[strspn(own, BLANKS)])
            *ARRAY_PUSH(&parts->texts) =
                mem_format("%s%s%s", opening, own, in_code ? "\n" FENCE : "");
        free(own);
        text += size + (text[size] == '\n');
    }
}

void markup_parts_release(struct markup_parts *parts)
{
    for (size_t i = 0; i < parts->texts.count; i++)
        free(parts->texts.items[i]);
    free(parts->texts.items);
    *parts = (struct markup_parts){0};
}
