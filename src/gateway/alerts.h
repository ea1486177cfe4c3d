/* From a notification of Alertmanager's to queued calls. */
#pragma once

#include "gateway/state.h"
#include "gateway/webhooks/webhook_route.h"

struct alert_post {
    const struct arrival *arrival;
    const struct webhook_route *route;
    const struct call_facts *facts;
    const char *body;
    size_t body_size;
    bool urgent; /* whatever its alerts say */
};

struct alerts *alerts_new(void);
void alerts_free(struct alerts *alerts);

/* Answers the caller, now or later. Fails, and answers nobody, only for a body that is no payload.
 */
bool alerts_take(struct gateway *gateway, const struct alert_post *post, struct error *error);
/*
 * A post waits while its group's previous one is being stored, since it may repeat or promote
 * that. Call this after each commit, to have such posts handled again.
 */
void alerts_resume(struct gateway *gateway, arrival_handler *handle);
