/* From a notification of Alertmanager's to the requests that post what has changed. */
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
    bool urgent; /* by its URL */
};

struct alert_messages {
    ARRAY(struct request *) requests; /* none if the caller is answered otherwise */
    struct alert_hashes hashes;
    bool urgent, urgent_fires, fires;
};

struct alerts *alerts_new(struct core *core, struct store *reader);
void alerts_free(struct alerts *alerts);

/* Answers a repeat itself, and may postpone a post. Fails only for a body that is no notification.
 */
bool alerts_read(struct alerts *alerts, const struct alert_post *post,
                 struct alert_messages *messages, struct error *error);
/*
 * Must follow a read that gave requests. `call_id` is the first of their calls, or 0 if there was
 * no room. The group's next post waits until that call is stored.
 */
void alerts_note_call(struct alerts *alerts, const struct alert_messages *messages,
                      int64_t call_id);
/* Has the postponed posts handled again. Call it after each commit. */
void alerts_resume(struct alerts *alerts, arrival_handler *handle, void *context);
