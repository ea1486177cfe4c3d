/* Where notices go: notify.webhook and notify.url_file. Each is greeted once, when it is first set.
 */
#pragma once

#include "gateway/notify/troubles.h"
#include "gateway/webhooks/webhooks.h"
#include "store/destinations.h"

struct destinations;

enum storing {
    STORING_UNDER_WAY,
    STORING_DONE,
    STORING_FAILED,
};

/* How a notice becomes a queued call. */
struct notice_queue {
    /* Gives the call's id, or 0 and the reason. */
    int64_t (*submit)(void *context, const char *body, bool wants_mention, struct error *error);
    enum storing (*storing)(void *context, int64_t call_id);
    void *context;
};

/* For an operator, who may have no access to the URL's file: that is only a warning. */
bool destinations_check(const struct config *config, struct error *error);
/* The secret URL as a new string, which is empty if none is set. NULL if [notify] is wrong. */
char *destinations_read_url(const struct config *config, struct error *error);

/* `recorded` says which destinations an earlier run has greeted. */
struct destinations *destinations_new(struct notice_queue queue,
                                      const struct destination_states *recorded);
void destinations_free(struct destinations *destinations);
/* `webhook` may be NULL, and `url` empty. A failure shows in the log and in the states. */
void destinations_set(struct destinations *destinations, const struct webhook *webhook,
                      const char *url);
bool destinations_exist(const struct destinations *destinations);

/* Takes the text. */
void destinations_post(struct destinations *destinations, struct bulletin bulletin);
/* At each tick: queues the webhook's notices, also those that could not be stored before. */
void destinations_advance(struct destinations *destinations);
/* Whether the URL has been told that the event loop hangs, which not asking at each tick brings. */
bool destinations_told_of_hang(struct destinations *destinations);
/* How an attempt at a notice's queued call has ended. `failure` is empty if it was delivered. */
void destinations_note_attempt(struct destinations *destinations, const char *failure);
struct destination_states destinations_states(const struct destinations *destinations);

/* For a stop: tries at once what waits for a retry. */
void destinations_hurry(struct destinations *destinations);
/* Whether a notice is on its way to the URL. */
bool destinations_are_busy(struct destinations *destinations);
