#include "call/facts.h"

#include "base/hash.h"
#include "chat/url.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_project(const struct call_request *request, bool webhook, char project[NAME_SIZE],
                         const char **chat_path)
{
    const char *prefixed = text_after(request->path, "/projects/");
    *chat_path = prefixed ? strchrnul(prefixed, '/') : request->path;
    char *decoded = prefixed ? url_decode(prefixed, (size_t)(*chat_path - prefixed)) : NULL;
    const char *name = prefixed           ? decoded
                       : request->project ? request->project
                       : webhook          ? "webhooks"
                                          : "default";
    const bool valid =
        text_copy(project, NAME_SIZE, name) && name_is_valid(TARGET_PROJECT, project);
    free(decoded);
    return valid;
}

static bool uses_admin_access(const char *query)
{
    char *value = url_parameter(query, "useAdminAccess");
    if (!value)
        value = url_parameter(query, "use_admin_access");
    const bool uses = value && strcasecmp(value, "true") == 0;
    free(value);
    return uses;
}

enum route_result call_classify(const struct call_request *request, struct call_facts *facts,
                                struct route *route, const char **chat_path, struct error *error)
{
    *facts = (struct call_facts){0};
    const bool webhook = !request->authorization && url_has_parameter(request->query, "token");
    if (!read_project(request, webhook, facts->place.project, chat_path)) {
        error_set(error,
                  "a project's name has at most %d letters, digits and . _ - :", NAME_SIZE - 1);
        return ROUTE_INVALID;
    }
    const enum route_result result =
        route_find(request->verb, *chat_path, route, facts->place.space, error);
    if (result != ROUTE_FOUND)
        return result;

    facts->method = route->method;
    facts->quotas = webhook ? quotas_in_scope(route->quotas, SCOPE_SPACE) : route->quotas;
    if ((facts->quotas & QUOTA_BIT(QUOTA_PROJECT_SPACE_SEARCHES)) &&
        uses_admin_access(request->query))
        facts->quotas &= ~QUOTA_BIT(QUOTA_PROJECT_SPACE_SEARCHES);
    if (request->authorization && quotas_in_scope(facts->quotas, SCOPE_USER))
        facts->user = hash_text(request->authorization);

    facts->writes = route->effect != EFFECT_READS;
    facts->queued = webhook && facts->writes;
    facts->repeatable = route->effect == EFFECT_READS || route->effect == EFFECT_SETS ||
                        (route->effect == EFFECT_ADDS_BY_QUERY_ID &&
                         (url_has_parameter(request->query, "requestId") ||
                          url_has_parameter(request->query, "request_id")));
    return ROUTE_FOUND;
}

const char *call_method_named(const char *name)
{
    for (const struct route *route = route_table; route->method; route++)
        if (strcmp(route->method, name) == 0)
            return route->method;
    return "unknown";
}
