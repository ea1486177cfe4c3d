#include "chat/route.h"

#include "base/mem.h"
#include "chat/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool matches(const char *pattern, const char *path)
{
    for (; *pattern; pattern++) {
        while (*pattern == *path && *pattern >= '/' && *pattern != '@')
            pattern++, path++;
        if (!*pattern)
            break;
        if (pattern[0] == '*' && pattern[1] == '*')
            return *path != '\0';
        /* An emoji goes by an alias too, such as ":party:". */
        if (pattern[0] == '*' && !pattern[1] && *path == ':')
            return !strchr(path, '/');
        const bool is_name = *pattern == '*' || *pattern == '@';
        const size_t length = is_name ? strcspn(path, "/:") : *pattern == *path;
        if (length == 0)
            return false;
        path += length;
    }
    return *path == '\0';
}

/* Any version counts, so that a new one works before the table knows it. */
static bool is_chat_path(const char *path)
{
    static const char *const prefixes[] = {"/v", "/upload/v", "/resumable/upload/v", "/download/v"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *version = text_after(path, prefixes[i]);
        if (version && isdigit((unsigned char)*version) && strchr(version, '/'))
            return true;
    }
    return strcmp(path, "/$discovery/rest") == 0;
}

/* Such a path could be counted against one space and arrive in another. */
static bool has_odd_segment(const char *path)
{
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        const size_t dots = strspn(slash + 1, ".");
        const char after = slash[1 + dots];
        if (dots <= 2 && (after == '/' || (dots > 0 && !after)))
            return true;
    }
    return false;
}

static bool read_space(const char *path, char space[NAME_SIZE], struct error *error)
{
    const char *name = strstr(path, "/spaces/");
    if (!name)
        return true;
    name += strlen("/spaces/");
    const size_t length = strcspn(name, "/:");
    if (length == 0 || (length == 1 && *name == '-'))
        return true;
    if (length < NAME_SIZE)
        text_copy(space, length + 1, name);
    return space_name_is_valid(space) ||
           FAIL(error, "a space's name has at most %d letters, digits and . _ -", NAME_SIZE - 1);
}

static struct route unknown_route(const char *verb, bool has_space)
{
    const bool reads = strcmp(verb, "GET") == 0 || strcmp(verb, "HEAD") == 0;
    return (struct route){
        .method = "unknown",
        .effect = reads ? EFFECT_READS : EFFECT_ADDS,
        .quotas = has_space ? QUOTA_BIT(reads ? QUOTA_SPACE_READS : QUOTA_SPACE_WRITES) : 0,
    };
}

static bool look_up(const char *verb, const char *path, struct route *route, char space[NAME_SIZE],
                    struct error *error)
{
    const struct route *known = route_table;
    while (known->method && !(*known->verb == *verb && strcmp(known->verb, verb) == 0 &&
                              matches(known->pattern, path)))
        known++;

    /* A download's name is opaque, whatever it looks like. */
    const bool opaque = known->method && strstr(known->pattern, "**");
    if (!opaque && has_odd_segment(path))
        return FAIL(error, "the path has an empty, '.' or '..' segment");
    if ((!known->method || strchr(known->pattern, '@')) && !read_space(path, space, error))
        return false;

    *route = known->method ? *known : unknown_route(verb, space[0]);
    if (!space[0])
        route->quotas &= ~quotas_in_scope(route->quotas, SCOPE_SPACE);
    return true;
}

/* Most paths are, and decoding is a large part of the time that an import takes. */
static bool is_plain(const char *path)
{
    while ((unsigned char)*path >= ' ' && *path != '%')
        path++;
    return !*path;
}

enum route_result route_find(const char *verb, const char *path, struct route *route,
                             char space[NAME_SIZE], struct error *error)
{
    memset(space, 0, NAME_SIZE);
    char *decoded = is_plain(path) ? mem_text(path) : url_decode(path, strlen(path));
    enum route_result result = ROUTE_FOUND;
    if (!decoded) {
        error_set(error, "the path has an encoded control character");
        result = ROUTE_INVALID;
    } else if (!is_chat_path(decoded)) {
        error_set(error, "this is not a path of the Chat API, which start with /v1/");
        result = ROUTE_NOT_CHAT;
    } else if (!look_up(verb, decoded, route, space, error)) {
        result = ROUTE_INVALID;
    }
    free(decoded);
    return result;
}
