/* The Chat API's methods: which one a request is, and which quotas it counts against. */
#pragma once

#include "base/error.h"
#include "chat/names.h"
#include "chat/quota.h"

/* What a method does, which decides whether repeating it is harmless. */
enum effect {
    EFFECT_READS,
    EFFECT_SETS,             /* a repeat leaves the same state */
    EFFECT_ADDS,             /* a repeat may add a second thing */
    EFFECT_ADDS_BY_QUERY_ID, /* unless it has the same requestId, in the query */
    EFFECT_ADDS_BY_BODY_ID,  /* or in the body */
};

struct route {
    const char *method;
    const char *verb;
    const char *pattern; /* "*" is one name, "@" the space's name, "**" all the rest */
    enum effect effect;
    quota_set quotas; /* all that can apply; call_classify and limits_charged narrow them */
};

/* Ends with a NULL method. */
extern const struct route route_table[];

enum route_result {
    ROUTE_FOUND,
    ROUTE_NOT_CHAT,
    ROUTE_INVALID,
};

/*
 * `path` is as sent: percent-encoded, with no query. A Chat path that is not in the table gives
 * a route whose method is "unknown".
 */
enum route_result route_find(const char *verb, const char *path, struct route *route,
                             char space[NAME_SIZE], struct error *error);
