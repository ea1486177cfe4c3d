#include "gateway/http/headers.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/text.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>

/* Most differ in the first letter, whose case is one bit. */
static bool is_same_name(const char *a, const char *b)
{
    return (*a | ' ') == (*b | ' ') && strcasecmp(a, b) == 0;
}

size_t headers_count(const struct evkeyvalq *headers)
{
    size_t count = 0;
    const struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next)
        count++;
    return count;
}

const char *headers_find(const struct evkeyvalq *headers, const char *name)
{
    const struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next)
        if (is_same_name(header->key, name))
            return header->value;
    return NULL;
}

size_t headers_token_length(const char *text)
{
    const char *end = text;
    while (*end && isascii(*end) &&
           (isalnum((unsigned char)*end) || strchr("-!#$%&'*+.^_`|~", *end)))
        end++;
    return (size_t)(end - text);
}

/* The comma or the end of text that closes a list's item. A quoted comma closes nothing. */
static const char *item_end(const char *item)
{
    for (bool quoted = false; *item && (quoted || *item != ','); item++)
        if (*item == '"')
            quoted = !quoted;
        else if (quoted && *item == '\\' && item[1])
            item++;
    return item;
}

/* What follows `word` in the first item that it opens, in any header of that name; or NULL. */
static const char *list_find(const struct evkeyvalq *headers, const char *name, const char *word)
{
    const struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next) {
        if (!is_same_name(header->key, name))
            continue;
        for (const char *item = header->value; *item; item = item_end(item)) {
            item += strspn(item, ", \t");
            if (strcspn(item, ",;= \t") == strlen(word) && !strncasecmp(item, word, strlen(word)))
                return item + strlen(word);
        }
    }
    return NULL;
}

bool headers_list_has(const struct evkeyvalq *headers, const char *name, const char *word)
{
    return list_find(headers, name, word);
}

int64_t headers_preferred_wait_ms(const struct evkeyvalq *headers)
{
    const char *rest = list_find(headers, "Prefer", "wait");
    const char *value = rest ? text_after(rest + strspn(rest, " \t"), "=") : NULL;
    if (!value)
        return 0;
    const int64_t wait_s = strtoll(value + strspn(value, " \t\""), NULL, 10);
    return min_i64(max_i64(wait_s, 0), INT32_MAX) * MS_PER_S;
}

static bool is_hop_by_hop(const struct evkeyvalq *headers, const char *name)
{
    static const char *const names[] = {
        "Connection",
        "Content-Length",
        "Expect",
        "Host",
        "Keep-Alive",
        "Proxy-Authenticate",
        "Proxy-Authorization",
        "Proxy-Connection",
        "TE",
        "Trailer",
        "Transfer-Encoding",
        "Upgrade",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_same_name(name, names[i]))
            return true;
    return headers_list_has(headers, "Connection", name);
}

void headers_copy_end_to_end(const struct evkeyvalq *from, struct evkeyvalq *to)
{
    const struct evkeyval *header;
    TAILQ_FOREACH (header, from, next)
        if (!is_hop_by_hop(from, header->key))
            evhttp_add_header(to, header->key, header->value);
}

static bool is_sendable(const struct evkeyval *header)
{
    if (header->key[headers_token_length(header->key)])
        return false;
    for (const char *letter = header->value; *letter; letter++)
        if (iscntrl((unsigned char)*letter) && *letter != '\t')
            return false;
    return header->key[0];
}

char *headers_join_end_to_end(const struct evkeyvalq *headers, struct error *error)
{
    size_t size = 1;
    const struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next) {
        if (!is_sendable(header)) {
            error_set(error, "a header has a character that HTTP does not allow there");
            return NULL;
        }
        size += strlen(header->key) + strlen(": \n") + strlen(header->value);
    }
    char *joined = mem_zeroed(size), *end = joined;
    TAILQ_FOREACH (header, headers, next)
        if (!is_hop_by_hop(headers, header->key))
            end = stpcpy(stpcpy(stpcpy(stpcpy(end, header->key), ": "), header->value), "\n");
    return joined;
}
