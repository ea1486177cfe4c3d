#include "import/log_request.h"

#include "chat/url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

enum {
    URL_SIZE = 2048, /* what is cut off is the end of a query */
    SUFFIX_SIZE = sizeof "-01234567",
};

struct url_parts {
    const char *verb; /* NULL unless it is a request line */
    const char *path; /* NULL if it is of another of Google's APIs */
    const char *query;
    char text[URL_SIZE];
};

const char *log_http_verb(const char *word, size_t length)
{
    static const char *const verbs[] = {"POST",   "GET",  "PATCH",   "PUT",
                                        "DELETE", "HEAD", "OPTIONS", "CONNECT"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (*verbs[i] == toupper((unsigned char)*word) && strlen(verbs[i]) == length &&
            strncasecmp(word, verbs[i], length) == 0)
            return verbs[i];
    return NULL;
}

static const char *path_of(const char *url)
{
    if (*url == '/')
        return url;
    const char *scheme_end = strstr(url, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : url;
    const char *path = strchrnul(host, '/');
    const bool is_google = memmem(host, (size_t)(path - host), ".googleapis.", 12) != NULL;
    return is_google && !text_after(host, "chat.") ? NULL : path;
}

static void split_url(const char *text, struct url_parts *url)
{
    const char *blank = strchr(text, ' ');
    url->verb = blank ? log_http_verb(text, (size_t)(blank - text)) : NULL;
    text = url->verb ? blank + strspn(blank, " \"'") : text;
    const char *missing = text_after(text, "spaces/") ? "/v1/" : text_after(text, "v1/") ? "/" : "";
    text_copy(stpcpy(url->text, missing), sizeof url->text - strlen(missing), text);
    *strchrnul(url->text, ' ') = '\0';
    char *query = strchr(url->text, '?');
    if (query)
        *query++ = '\0';
    url->query = query;
    url->path = path_of(url->text);
}

/* nginx has the path alone in $uri, with its query in $request_uri, and its method in $request. */
static void complete_url(const struct log_entry *entry, struct url_parts *url,
                         const struct log_value *used[FIELD_COUNT])
{
    VALUE_EACH (other, entry, FIELD_URL) {
        const char *same = other == used[FIELD_URL] ? NULL : strstr(other->text, url->path);
        if (same && !url->verb)
            url->verb = log_http_verb(other->text, strcspn(other->text, " "));
        if (same && !url->query && same[strlen(url->path)] == '?')
            url->query = same + strlen(url->path) + 1;
    }
    if (!url->query && (used[FIELD_QUERY] = log_entry_next(entry, FIELD_QUERY, NULL)))
        url->query = used[FIELD_QUERY]->text + (*used[FIELD_QUERY]->text == '?');
}

/* The method may be HTTP's, or the API's own name for it, which gives a route. */
static const char *read_method(const struct log_entry *entry, const struct route **named,
                               const struct log_value **used)
{
    VALUE_EACH (value, entry, FIELD_METHOD) {
        const char *verb = log_http_verb(value->text, strcspn(value->text, " "));
        const char *bare = text_after(value->text, "chat.");
        for (const struct route *route = route_table; !verb && route->method; route++) {
            if (strcmp(route->method, bare ? bare : value->text) == 0) {
                *named = route;
                verb = route->verb;
            }
        }
        if (verb) {
            *used = value;
            return verb;
        }
    }
    return "POST";
}

/* "Deploy bot" becomes Deploy-bot. A name that would lose more gets a checksum at its end. */
static void make_id(struct made_ids *ids, enum target_kind kind, const char *name,
                    char id[NAME_SIZE])
{
    bool lossy = !text_copy(id, NAME_SIZE, name);
    for (char *letter = id; *letter; letter++) {
        lossy |= (unsigned char)*letter > 127;
        if (!isalnum((unsigned char)*letter) &&
            !strchr(kind == TARGET_SPACE ? "._" : "._:", *letter))
            *letter = '-';
    }
    const char *holder = lossy ? NULL : map_get_text(&ids->names[kind], id);
    if (lossy || (holder && strcmp(holder, name) != 0)) {
        const size_t dashes = strspn(id, "-");
        memmove(id, id + dashes, strlen(id + dashes) + 1);
        snprintf(id + strnlen(id, NAME_SIZE - SUFFIX_SIZE), SUFFIX_SIZE, "%s%08lx", *id ? "-" : "",
                 crc32_z(0, (const unsigned char *)name, strlen(name)));
    } else if (!holder) {
        map_put_text(&ids->names[kind], id, mem_text(name));
    }
}

void made_ids_release(struct made_ids *ids)
{
    for (enum target_kind kind = 0; kind < TARGET_KIND_COUNT; kind++)
        map_clear(&ids->names[kind], free);
}

/* The value may be an id, a resource's name, a URL, or the name that people see. */
static void read_space(struct made_ids *ids, const char *text, char id[NAME_SIZE])
{
    char name[URL_SIZE];
    const char *prefix = strstr(text, "spaces/");
    TEXT_COPY(name, prefix ? prefix + strlen("spaces/") : text);
    if (prefix || strchr(name, '=') || strstr(name, "/messages"))
        name[strcspn(name, "/?&")] = '\0';
    make_id(ids, TARGET_SPACE, name, id);
    if (strcmp(id, name) != 0 && !*ids->note.message)
        error_set(&ids->note, "'%s' is spaces/%s", log_quotable(name).text, id);
}

/* Where a log gives only a space, the call is to its messages, unless its method says otherwise. */
static void make_up_path(const char *space, const char *verb, const struct route *named, char *path)
{
    const bool of_one_message = strcmp(verb, "POST") != 0 && strcmp(verb, "GET") != 0;
    const char *pattern = named            ? named->pattern
                          : of_one_message ? "/v1/spaces/@/messages/*"
                                           : "/v1/spaces/@/messages";
    for (; *pattern; pattern++)
        path = *pattern == '@' ? stpcpy(path, space) : mempcpy(path, pattern, 1);
    *path = '\0';
}

/* Many services have a /v1/, so a path that is not in the table counts only if it has a space. */
static bool classify(struct call_request request, struct call_facts *facts)
{
    struct route route;
    struct error not_chat;
    const char *chat_path;
    if (call_classify(&request, facts, &route, &chat_path, &not_chat) == ROUTE_FOUND)
        return route.pattern || facts->place.space[0];

    /* A proxy may have served the API under a prefix of its own. */
    request.path = strstr(request.path, "/v1/spaces/");
    return request.path &&
           call_classify(&request, facts, &route, &chat_path, &not_chat) == ROUTE_FOUND &&
           route.pattern;
}

/* A hash of the query's thread key, or 0. */
static uint32_t thread_in(const char *query)
{
    char *key = url_parameter(query, "threadKey");
    key = key ? key : url_parameter(query, "thread_key");
    const uint32_t hash = key ? (uint32_t)crc32_z(0, (const unsigned char *)key, strlen(key)) : 0;
    free(key);
    return hash;
}

static enum request_reading read_urls(const struct log_entry *entry, struct call_request request,
                                      struct logged_call *call,
                                      const struct log_value *used[FIELD_COUNT])
{
    enum request_reading reading = REQUEST_NONE;
    const char *const method = request.verb;
    VALUE_EACH (value, entry, FIELD_URL) {
        /* The status is that of the request, and not of some other URL that is mentioned. */
        const bool is_sure = value->name->ranks[FIELD_URL] >= RANK_NAMED;
        if (reading == REQUEST_OTHER && !is_sure)
            continue;
        struct url_parts url;
        split_url(value->text, &url);
        used[FIELD_URL] = value;
        if (url.path && *url.path) {
            complete_url(entry, &url, used);
            request.verb = url.verb ? url.verb : method;
            request.path = url.path;
            request.query = url.query;
            if (classify(request, &call->facts)) {
                call->thread = url.query ? thread_in(url.query) : 0;
                used[FIELD_METHOD] = url.verb ? value : used[FIELD_METHOD];
                return REQUEST_CHAT;
            }
        }
        if (url.path && strstr(url.path, "/v1/spaces"))
            reading = REQUEST_INVALID;
        else if (reading == REQUEST_NONE && is_sure && (!url.path || *url.path))
            reading = REQUEST_OTHER;
    }
    used[FIELD_URL] = used[FIELD_QUERY] = NULL;
    return reading;
}

enum request_reading log_request_read(const struct log_entry *entry, struct made_ids *ids,
                                      struct logged_call *call,
                                      const struct log_value *used[FIELD_COUNT])
{
    const struct route *named = NULL;
    struct call_request request = {.verb = read_method(entry, &named, &used[FIELD_METHOD])};
    char project[NAME_SIZE], space[NAME_SIZE] = "-", path[URL_SIZE];
    if ((used[FIELD_PROJECT] = log_entry_next(entry, FIELD_PROJECT, NULL))) {
        const char *name = used[FIELD_PROJECT]->text, *bare = text_after(name, "projects/");
        make_id(ids, TARGET_PROJECT, bare && *bare ? bare : name, project);
        request.project = project;
    }

    call->thread = 0;
    const enum request_reading reading = read_urls(entry, request, call, used);
    const struct log_value *given = log_entry_next(entry, FIELD_SPACE, NULL);
    const bool is_chosen = given && given->name->ranks[FIELD_SPACE] >= RANK_GIVEN;
    if (reading == REQUEST_CHAT || (reading == REQUEST_OTHER && !is_chosen) || (!given && !named))
        return reading;
    if (given)
        read_space(ids, given->text, space);
    used[FIELD_SPACE] = given;
    make_up_path(space, request.verb, named, path);
    request.path = path;
    return classify(request, &call->facts) ? REQUEST_CHAT : REQUEST_INVALID;
}
