/* The named webhooks, with the secrets that their files hold. No error here quotes a file. */
#pragma once

#include "config/config.h"
#include "message/merge.h"

#include <openssl/sha.h>

struct evbuffer;

struct webhook {
    char name[NAME_SIZE];
    char space[NAME_SIZE];
    char *path, *query; /* of its URL */
    int64_t token_hash;
    bool has_key;
    unsigned char key_digest[SHA256_DIGEST_LENGTH];
};

struct webhooks;

/* Also sets each webhook's `space` in the settings, from which commands learn the space. */
struct webhooks *webhooks_load(struct config *config, struct error *error);
void webhooks_free(struct webhooks *webhooks);
/* For an operator, who may have no access to the files: that is only a warning. */
bool webhooks_check(const struct config *config, struct error *error);

/* NULL if no webhook has the name. The result lasts until the next reload. */
const struct webhook *webhooks_find(const struct webhooks *webhooks, const char *name);

/* Constant-time comparison. */
bool webhook_has_key(const struct webhook *webhook, const char *key);
/* A new request, with the webhook's path, key and token in place of the request's own. */
struct request *webhook_authorize(const struct webhook *webhook, const struct request *request);
/* Marks a request as the webhook's, and gives the traits that it will have with the token. */
struct merge_traits webhook_keep(const struct webhook *webhook, const struct call_facts *facts,
                                 const struct message *message, struct kept_request *kept);
/* Google's errors can quote the URL, and a named webhook's caller must not learn its token. */
void webhook_hide_secrets(const struct request *authorized, struct evbuffer *reply);
