/* From a notification of Alertmanager's to the requests that post it, unless it is a repeat. */
#pragma once

#include "core/core.h"
#include "gateway/http/server.h"
#include "gateway/webhooks/webhook_route.h"

struct alerts;

struct alert_post {
    const struct arrival *arrival;
    const struct webhook_route *route;
    const struct place *place;
    const char *body;
    size_t body_size;
};

struct alert_messages {
    ARRAY(struct request *) requests; /* none if the caller is answered otherwise */
    struct alert_hashes hashes;
    bool urgent, fires;
};

struct alerts *alerts_new(struct core *core, struct store *reader);
void alerts_free(struct alerts *alerts);

/* Answers a repeat itself, and may postpone a post. Fails only for a body that is no notification.
 */
bool alerts_read(struct alerts *alerts, const struct alert_post *post,
                 struct alert_messages *messages, struct error *error);
/* The messages have become calls. The group's next post waits until this call is stored. */
void alerts_note_call(struct alerts *alerts, const struct alert_messages *messages,
                      int64_t call_id);
/* Has the postponed posts handled again. Call it after each commit. */
void alerts_resume(struct alerts *alerts, arrival_handler *handle, void *context);
