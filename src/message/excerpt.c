#include "message/excerpt.h"

#include "message/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define ELLIPSIS "…"

enum {
    ROOM_BYTES = sizeof(struct phrase) - sizeof ELLIPSIS,
};

struct excerpt {
    struct phrase line;
    size_t size;
    bool owes_space, is_in_link, is_full;
};

/* The longest start of the word, within `room`, that ends before a whole letter or digit. */
static size_t cut_bytes(const char *word, size_t room)
{
    for (wchar_t next; room; room--)
        if (mbrtowc(&next, word + room, MB_CUR_MAX, &(mbstate_t){0}) <= MB_CUR_MAX &&
            iswalnum((wint_t)next) && wcwidth(next) > 0)
            break;
    return room;
}

/* A word is cut only if the line would else be short, and never if it may be a host's name. */
static void append(struct excerpt *excerpt, const char *piece, size_t size)
{
    const bool has_space = excerpt->owes_space && excerpt->size;
    const size_t start = excerpt->size + has_space;
    excerpt->is_full = start + size > ROOM_BYTES;
    if (excerpt->is_full)
        size = start < ROOM_BYTES / 2 && !memchr(piece, '.', size)
                   ? cut_bytes(piece, ROOM_BYTES - start)
                   : 0;
    if (!size)
        return;
    if (has_space)
        excerpt->line.text[excerpt->size] = ' ';
    memcpy(excerpt->line.text + start, piece, size);
    excerpt->size = start + size;
    excerpt->owes_space = false;
}

/* `at` is a '<'. Only a comparison keeps it, so that no mention can form. */
static size_t take_tag(struct excerpt *excerpt, const char *at)
{
    const char first = at[1 + strspn(at + 1, " ")];
    if (isdigit((unsigned char)first) || first == '=') {
        append(excerpt, at, 1);
        return 1;
    }
    const size_t size = 1 + strcspn(at + 1, "<>|\n");
    excerpt->is_in_link = at[size] == '|';
    excerpt->owes_space |= text_after(at, "<br") != NULL;
    return at[size] == '|' || at[size] == '>' ? size + 1 : 1;
}

/* Appends what the piece at `at` shows, and gives the piece's length. */
static size_t take_piece(struct excerpt *excerpt, const char *at)
{
    const char last = excerpt->line.text[excerpt->size ? excerpt->size - 1 : 0];
    size_t size;
    if (*at == '<')
        return take_tag(excerpt, at);
    if (*at == '(' && last == ']' && !excerpt->owes_space) {
        size = strcspn(at, ")");
        return size + (at[size] == ')');
    }
    if ((size = bare_link_bytes(at))) {
        append(excerpt, ELLIPSIS, strlen(ELLIPSIS));
    } else if ((size = word_bytes(at))) {
        append(excerpt, at, size);
    } else if ((size = strspn(at, "*_~`"))) {
        excerpt->owes_space |= isalnum((unsigned char)last) && isalnum((unsigned char)at[size]);
    } else {
        for (size = 1; ((unsigned char)at[size] & 0xC0) == 0x80;)
            size++;
        if ((unsigned char)*at <= ' ')
            excerpt->owes_space = true;
        else if (*at == '>' && excerpt->is_in_link)
            excerpt->is_in_link = false;
        else
            append(excerpt, at, size);
    }
    return size;
}

struct phrase excerpt_of(const char *text)
{
    struct excerpt excerpt = {0};
    while (*text && !excerpt.is_full)
        text += take_piece(&excerpt, text);
    return phrase_of("%s%s", excerpt.line.text, excerpt.is_full ? ELLIPSIS : "");
}

size_t excerpt_max_bytes(size_t text_bytes)
{
    return (text_bytes < ROOM_BYTES ? text_bytes : ROOM_BYTES) + strlen(ELLIPSIS);
}
