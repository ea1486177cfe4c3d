/* Input: "VERB PATH[?QUERY]". */
#include "fuzz.h"

#include "call/facts.h"

void fuzz(char *input, size_t size)
{
    struct call_request request = {.authorization = size % 2 ? "Bearer token" : NULL};
    request.verb = strsep(&input, " ");
    request.path = strsep(&input, "?");
    request.query = input;

    struct call_facts facts;
    struct route route;
    struct error error;
    const char *chat_path;
    if (!request.path || call_classify(&request, &facts, &route, &chat_path, &error) != ROUTE_FOUND)
        return;
    assert(name_is_valid(TARGET_PROJECT, facts.place.project));
    assert(facts.place.space[0] ? name_is_valid(TARGET_SPACE, facts.place.space)
                                : !quotas_in_scope(facts.quotas, SCOPE_SPACE));
    /* Anything else, put after the upstream's URL, could change its host. */
    assert(chat_path[0] == '/' && chat_path[1] != '/');
}
