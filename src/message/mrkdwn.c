#include "message/mrkdwn.h"

#include "base/text.h"
#include "message/markup.h"
#include "message/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FENCE "```"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct mrkdwn {
    FILE *escaped;
    char *text;
    size_t text_size;
    /* All since the last link is escaped at once, so that no two pieces add up to a mention. */
    ARRAY(char) unescaped;
    bool in_line, in_code;
    size_t backquotes; /* in a row, at the end */
};

struct mrkdwn *mrkdwn_new(void)
{
    struct mrkdwn *writer = mem_zeroed(sizeof *writer);
    writer->escaped = mem_checked(open_memstream(&writer->text, &writer->text_size));
    return writer;
}

static void escape_so_far(struct mrkdwn *writer)
{
    char *text = markup_escape(writer->unescaped.items, writer->unescaped.count, MARKUP_SLACK);
    fputs(text, writer->escaped);
    free(text);
    writer->unescaped.count = 0;
}

char *mrkdwn_finish(struct mrkdwn *writer)
{
    escape_so_far(writer);
    fclose(writer->escaped);
    char *text = mem_checked(writer->text);
    for (size_t size = writer->text_size; size && strchr(" \t\n", text[size - 1]);)
        text[--size] = '\0';
    free(writer->unescaped.items);
    free(writer);
    return text;
}

static void add_byte(struct mrkdwn *writer, char byte)
{
    *ARRAY_PUSH(&writer->unescaped) = byte;
    writer->in_line = byte != '\n';
    writer->backquotes = byte == '`' ? writer->backquotes + 1 : 0;
    writer->in_code ^= byte == '`' && writer->backquotes % strlen(FENCE) == 0;
}

void mrkdwn_add_literal(struct mrkdwn *writer, const char *text)
{
    while (*text)
        add_byte(writer, *text++);
}

void mrkdwn_end_line(struct mrkdwn *writer)
{
    if (writer->in_line)
        add_byte(writer, '\n');
    if (writer->in_code)
        mrkdwn_add_literal(writer, FENCE "\n");
}

/* Gives the byte, or the entity's byte, at `*at`, and moves past it. */
static char next_byte(const char **at)
{
    static const struct {
        const char *name;
        char byte;
    } entities[] = {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}};
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (text_after(*at, entities[i].name)) {
            *at += strlen(entities[i].name);
            return entities[i].byte;
        }
    }
    return *(*at)++;
}

void mrkdwn_add_plain(struct mrkdwn *writer, const char *text)
{
    while (*text)
        add_byte(writer, next_byte(&text));
}

/* A new string with the entities read, and with percent-codes for what would end a link. */
static char *clean_url(const char *url)
{
    char *clean = mem_zeroed(3 * strlen(url) + 1);
    for (char *end = clean; *url;) {
        const char byte = next_byte(&url);
        if ((unsigned char)byte <= ' ' || strchr("<>|`", byte))
            end = stpcpy(end, phrase_of("%%%02X", (unsigned)byte).text);
        else
            *end++ = byte;
    }
    return clean;
}

static bool is_linkable(const char *url)
{
    return text_after(url, "https://") || text_after(url, "http://") || text_after(url, "mailto:");
}

/*
 * The length of the address that a reader would see at `at`, or 0. Among other words a bare host
 * is no address, since an alert's title names hosts.
 */
static size_t address_bytes(const char *at, bool is_only_word)
{
    const size_t size = word_bytes(at), link_size = bare_link_bytes(at);
    const char *dot = memrchr(at, '.', size);
    const bool is_host = dot && !isdigit((unsigned char)dot[1]) &&
                         (is_only_word || strncasecmp(at, "www.", strlen("www.")) == 0);
    return link_size ? link_size : is_host ? size : 0;
}

/* Whether the address is the URL, or its host and some of its path, with or without the scheme. */
static bool leads_to(const char *address, size_t size, const char *url)
{
    const char *host = strchr(url, ':') + 1;
    const char *const starts[] = {url, host + strspn(host, "/")};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(starts[i], address, size) == 0 && strchr("/?#", starts[i][size]))
            return true;
    return false;
}

static bool shows_other_address(const char *label, const char *url)
{
    const char *first = label;
    while (*first && !word_bytes(first))
        first++;
    const bool is_only_word = !strpbrk(first + word_bytes(first), LETTERS);
    for (const char *at = first; *at;) {
        const size_t size = address_bytes(at, is_only_word), step = size ? size : word_bytes(at);
        if (size && !leads_to(at, size, url))
            return true;
        at += step ? step : 1;
    }
    return false;
}

/* Gives false if the words cannot be those of a link in Chat, or would mislead as a link's. */
static bool add_live_link(struct mrkdwn *writer, const char *url, const char *words)
{
    struct mrkdwn *inner = mrkdwn_new();
    mrkdwn_add_plain(inner, words);
    char *label = mrkdwn_finish(inner);
    const bool fits = *label && !strpbrk(label, "<>\n") && !strstr(label, FENCE) &&
                      strlen(url) + strlen(label) < MARKUP_PART_BYTES / 2 &&
                      !shows_other_address(label, url);
    if (fits) {
        escape_so_far(writer);
        fprintf(writer->escaped, "<%s|%s>", url, label);
        writer->in_line = true;
        writer->backquotes = 0;
    }
    free(label);
    return fits;
}

/* NOLINTNEXTLINE(misc-no-recursion): the words inside angle brackets have none of their own */
void mrkdwn_add_link(struct mrkdwn *writer, const char *url, const char *words)
{
    char *clean = clean_url(url);
    if (writer->in_code || !is_linkable(clean) || !add_live_link(writer, clean, words)) {
        const bool has_both = *words && *url && strcmp(words, url) != 0;
        if (has_both || !*url)
            mrkdwn_add(writer, words);
        mrkdwn_add_literal(writer, has_both ? " (" : "");
        mrkdwn_add_literal(writer, clean);
        mrkdwn_add_literal(writer, has_both ? ")" : "");
    }
    free(clean);
}

static bool is_url(const char *text)
{
    const size_t scheme_size = strspn(text, LETTERS);
    return is_linkable(text) || text_after(text, "tel:") ||
           (scheme_size && text_after(text + scheme_size, "://"));
}

static bool is_mention(const char *target)
{
    static const char *const starts[] = {"@", "#", "!channel", "!here", "!everyone", "!subteam^"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(target, starts[i]))
            return target[1] && !strchr(target, ' ');
    return false;
}

/* Adds <target|words>. Gives false if Slack has no such markup, as with Go's <nil>. */
/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool add_bracketed(struct mrkdwn *writer, const char *target, const char *words)
{
    if (is_url(target)) {
        mrkdwn_add_link(writer, target, words);
    } else if (text_after(target, "!date^") && *words) {
        const char *last = strrchr(target, '^') + 1;
        mrkdwn_add_link(writer, is_url(last) ? last : "", words);
    } else if (is_mention(target)) {
        const char sign = *target == '#' ? '#' : '@';
        add_byte(writer, sign);
        mrkdwn_add_plain(writer, *words ? words + (*words == sign) : target + 1);
    } else {
        return false;
    }
    return true;
}

/* `at` is a '<'. Gives the length of the markup that it added, or 0. */
/* NOLINTNEXTLINE(misc-no-recursion): as above */
static size_t add_markup(struct mrkdwn *writer, const char *at)
{
    const size_t size = strcspn(at + 1, "<>\n");
    if (at[1 + size] != '>')
        return 0;
    char *target = mem_copy(at + 1, size), *words = strchrnul(target, '|');
    if (*words)
        *words++ = '\0';
    const bool added = add_bracketed(writer, target, words);
    free(target);
    return added ? size + 2 : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
void mrkdwn_add(struct mrkdwn *writer, const char *text)
{
    while (*text) {
        const size_t size = *text == '<' ? add_markup(writer, text) : 0;
        if (size)
            text += size;
        else
            add_byte(writer, next_byte(&text));
    }
}
