/* Posting to one of a gateway's named webhooks, for `send` and `selftest`. */
#pragma once

#include "cli/invocation.h"

#include <jansson.h>

#define GATEWAY_FLAG                                                                               \
    {                                                                                              \
        .name = "gateway", .value = "URL",                                                         \
        .help = "the gateway; $CHATQUOTA_URL, else gateway.listen"                                 \
    }

struct webhook_client;

struct webhook_answer {
    int32_t status;
    json_t *body;   /* or NULL; it lasts until the next post */
    bool is_stored; /* the gateway queued the message, whatever Google then said */
    bool is_muted;  /* but a mute discarded it */
    bool looks_revoked;
    bool is_worth_retrying; /* the gateway is away, stopping or full */
};

/* The webhook is the first operand. NULL if its name, the gateway's URL or the key is malformed. */
struct webhook_client *webhook_client_new(const struct invocation *invocation, struct error *error);
void webhook_client_free(struct webhook_client *client);

/* Adds to the query of every later post. */
void webhook_client_add_parameter(struct webhook_client *client, const char *name,
                                  const char *value);
/* Puts every later post in the thread that has this key, or starts that thread. */
bool webhook_client_set_thread(struct webhook_client *client, const char *key, struct error *error);
/* Asks the gateway to open the next post with the webhook's `mention`, if that post is urgent. */
void webhook_client_mention_once(struct webhook_client *client);
/*
 * Has later posts answered as soon as they are stored, which leaves a crash little time to lose an
 * answer. They have no time limit, but ask `gives_up` about once a second.
 */
void webhook_client_await_receipts(struct webhook_client *client, bool (*gives_up)(void *context),
                                   void *context);
/* Releases the message. Fails only if no answer came. `request_id` may be NULL. */
bool webhook_client_post(struct webhook_client *client, json_t *message, const char *request_id,
                         struct webhook_answer *answer, struct error *error);
/* Words an answer that was not wanted, and gives false. */
bool webhook_client_complain(const struct webhook_answer *answer, struct error *error);
void webhook_client_warn_of_revocation(void);
