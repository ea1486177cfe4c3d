#include "message/markup.h"

#include "base/text.h"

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
#define DIGITS "0123456789"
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

/* What follows `prefix`, in any case, at the start of the text; else NULL. */
static const char *after_any_case(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* `bar` is a '|'. Whether it reads as in `wc <users/all|tee >n`, and not as in <users/all|words>.
 */
static bool is_pipe(const char *bar)
{
    const char *end = bar + strcspn(bar, "<>");
    return *end != '>' || end[-1] == ' ';
}

/* The length of the word at `id` if a '>' closes it, at once or after |words; else 0. */
static size_t closed_id_bytes(const char *id, bool spares_pipes)
{
    const size_t size = strcspn(id, "<>|" BLANKS);
    const char *after = id + size + strspn(id + size, BLANKS);
    return *after == '>' || (*after == '|' && !(spares_pipes && is_pipe(after))) ? size : 0;
}

/* A user is a number, an e-mail address, everyone, or the app itself. */
static bool is_closed_user(const char *id, bool spares_pipes)
{
    const size_t size = closed_id_bytes(id, spares_pipes);
    return size &&
           (strspn(id, DIGITS) == size || memchr(id, '@', size) ||
            after_any_case(id, "all") == id + size || after_any_case(id, "app") == id + size);
}

/* `after` follows a '<'. A shell's `<users/list.txt` is no mention. */
static bool starts_mention(const char *after, bool spares_pipes)
{
    static const char *const markdown_tags[] = {"chat-user", "chat-emoji", "chat-citation"};
    const char *name = after + strspn(after, " "), *rest;
    if ((rest = after_any_case(name, "users/")))
        return is_closed_user(rest, spares_pipes);
    if ((rest = after_any_case(name, "customEmojis/")))
        return closed_id_bytes(rest, spares_pipes) > 0;
    for (size_t i = 0; i < COUNT_OF(markdown_tags); i++)
        if ((rest = after_any_case(name, markdown_tags[i])))
            return strspn(rest, "/>" BLANKS) > 0;
    return false;
}

static bool starts_with_url(const char *text)
{
    return text_after(text + strspn(text, LETTERS DIGITS "+.-"), "://") || text_after(text, "//") ||
           after_any_case(text, "www.") || after_any_case(text, "mailto:");
}

/* `after` follows a '<'. The link need not be closed, since a '>' in later text would close it. */
static bool starts_chat_link(const char *after)
{
    return after[strcspn(after, "<>|\n")] == '|' && starts_with_url(after + strspn(after, " "));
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
        return starts_mention(at + 1, layout != MARKUP_SLACK) || starts_chat_link(at + 1);
    case ']':
        return layout != MARKUP_LINES && continues_markdown_link(at + 1);
    case '`':
        return (layout == MARKUP_ONE_LINE || layout == MARKUP_LINES) && at > text &&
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

/* Moves a cut that is inside <url|words> to before the link, unless the text starts there. */
static size_t outside_link(const char *text, size_t size)
{
    const char *link = memrchr(text + 1, '<', size - 1);
    return link && !memchr(link, '>', (size_t)(text + size - link)) && starts_chat_link(link + 1)
               ? (size_t)(link - text)
               : size;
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
        return outside_link(text, (size_t)(cut + 1 - text));
    size_t size = room;
    while (((unsigned char)text[size] & 0xC0) == 0x80)
        size--;
    size_t run = 0;
    while (run < size && text[size] == '`' && text[size - run - 1] == '`')
        run++;
    return outside_link(text, size - run % FENCE_BYTES);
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
