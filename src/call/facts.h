/* What is known of a call without its secrets: all that pacing and the record need. */
#pragma once

#include "call/place.h"
#include "chat/route.h"

struct call_facts {
    struct place place;
    const char *method; /* a name from the route table, which lives as long as the program */
    quota_set quotas;
    int64_t user;    /* a hash of the bearer token if a user quota applies, else 0 */
    bool writes;     /* a project's writes to a space go one at a time */
    bool repeatable; /* trying again after it may have been carried out is harmless */
    bool queued;     /* kept in the outbox, not only while its caller waits */
};

/* The parts of a request that decide its facts. All but `verb` and `path` may be NULL. */
struct call_request {
    const char *verb;
    const char *path; /* percent-encoded, with any "/projects/NAME" prefix */
    const char *query;
    const char *authorization;
    const char *project; /* the one to use if the path names none */
};

/*
 * Fills in the facts as far as they can be told without the body, and gives the route and the
 * path that is left once the project prefix is removed. Only a webhook comes out as queued.
 */
enum route_result call_classify(const struct call_request *request, struct call_facts *facts,
                                struct route *route, const char **chat_path, struct error *error);

/* The route table's own copy of a method's name, or "unknown". */
const char *call_method_named(const char *name);
