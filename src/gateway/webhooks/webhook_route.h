/* Requests to /webhooks/NAME: who may post, and which parts of a request go on to Google. */
#pragma once

#include "call/facts.h"
#include "gateway/http/arrival.h"
#include "gateway/webhooks/webhooks.h"

#define WEBHOOK_ROUTE "/webhooks/"
#define WEBHOOK_HEADERS "Content-Type: application/json; charset=UTF-8\n"

struct json_t;

struct webhook_route {
    const struct webhook *webhook;
    const struct webhook_settings *settings;
};

/*
 * `path` follows WEBHOOK_ROUTE. The caller's key is taken out of `query`, which may be NULL. Gives
 * 0, or the status to answer with and why.
 */
int32_t webhook_route_find(const struct webhooks *webhooks, const struct config *config,
                           const struct arrival *arrival, const char *path, char *query,
                           struct webhook_route *route, struct error *error);
/* The facts of a queued call to the webhook. `query` is the caller's. */
struct call_facts webhook_route_facts(const struct webhook_route *route,
                                      const struct arrival *arrival, const char *query,
                                      struct route *chat_route);
/* A caller may choose a thread and an id, and do nothing else with the webhook's token. */
bool webhook_route_check_query(const char *query, struct error *error);
/* A request with a body that the gateway has written. */
struct request *webhook_request(const char *verb, const char *target, const struct json_t *message);
/* The headers to send on. Of the caller's, only Content-Encoding is kept. */
const char *webhook_route_headers(const struct arrival *arrival);
