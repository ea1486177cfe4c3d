#include "gateway/webhooks/webhooks.h"

#include "base/log.h"
#include "chat/route.h"
#include "chat/secrets.h"
#include "chat/url.h"
#include "gateway/webhooks/secret_file.h"

#include <curl/curl.h>
#include <event2/buffer.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <stdlib.h>

enum {
    /* A shorter value would be found in words that have nothing to do with it. */
    MIN_HIDDEN_BYTES = 4,
};

struct webhooks {
    struct map by_name;
};

static const char *const credential_names[] = {"key", "token", "access_token"};

static char *part_of(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    char *copy = mem_text(text ? text : "");
    curl_free(text);
    return copy;
}

static bool read_url(struct webhook *webhook, const char *path, struct error *error)
{
    char text[MAX_SECRET_BYTES + 1];
    if (!secret_file_read("url_file", path, text, error))
        return false;
    CURLU *url = mem_checked(curl_url());
    const bool is_url = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    webhook->path = part_of(url, CURLUPART_PATH);
    webhook->query = part_of(url, CURLUPART_QUERY);
    curl_url_cleanup(url);

    struct route route;
    if (!is_url ||
        route_find("POST", webhook->path, &route, webhook->space, error) != ROUTE_FOUND ||
        strcmp(route.method, "spaces.messages.create") != 0 || !*webhook->space ||
        !url_has_parameter(webhook->query, "token"))
        return FAIL(error,
                    "its url_file, %s, must hold the URL as Chat gives it: "
                    "https://chat.googleapis.com/v1/spaces/…/messages?key=…&token=…",
                    path);
    /* With a fixed id, Google would take each message for a repeat of the first. */
    url_remove_parameter(webhook->query, "requestId");
    webhook->token_hash = secrets_token_hash(webhook->query);
    return true;
}

static bool read_key(struct webhook *webhook, const char *path, struct error *error)
{
    char key[MAX_SECRET_BYTES + 1];
    if (!secret_file_read("key_file", path, key, error))
        return false;
    webhook->has_key = true;
    SHA256((const unsigned char *)key, strlen(key), webhook->key_digest);
    return true;
}

static void webhook_free(void *value)
{
    struct webhook *webhook = value;
    free(webhook->path);
    free(webhook->query);
    free(webhook);
}

static bool read_files(struct webhook *webhook, const struct webhook_settings *settings,
                       struct error *error)
{
    if (!settings->url_file)
        return FAIL(error, "it needs a url_file");
    if (!read_url(webhook, settings->url_file, error))
        return false;
    if (settings->space && strcmp(settings->space, webhook->space) != 0)
        return FAIL(error, "its url_file names another space than %s", settings->space);
    return !settings->key_file || read_key(webhook, settings->key_file, error);
}

static struct webhook *webhook_load(const struct webhook_settings *settings, struct error *error)
{
    struct webhook *webhook = mem_zeroed(sizeof *webhook);
    TEXT_COPY(webhook->name, settings->name);
    if (read_files(webhook, settings, error))
        return webhook;
    error_set(error, "[webhook %s]: %s", settings->name, error->message);
    webhook_free(webhook);
    return NULL;
}

struct webhooks *webhooks_load(struct config *config, struct error *error)
{
    struct webhooks *webhooks = mem_zeroed(sizeof *webhooks);
    const struct webhook_settings *settings;
    MAP_EACH (settings, &config->webhooks) {
        struct webhook *webhook = webhook_load(settings, error);
        if (!webhook) {
            webhooks_free(webhooks);
            return NULL;
        }
        map_put_text(&webhooks->by_name, webhook->name, webhook);
        char *setting = mem_format("webhook.%s.space", webhook->name);
        config_set(config, setting, webhook->space, error);
        free(setting);
    }
    return webhooks;
}

void webhooks_free(struct webhooks *webhooks)
{
    if (webhooks)
        map_clear(&webhooks->by_name, webhook_free);
    free(webhooks);
}

bool webhooks_check(const struct config *config, struct error *error)
{
    const struct webhook_settings *settings;
    MAP_EACH (settings, &config->webhooks) {
        struct webhook *webhook = webhook_load(settings, error);
        if (webhook)
            webhook_free(webhook);
        else if (secret_file_is_out_of_reach(settings->url_file) ||
                 secret_file_is_out_of_reach(settings->key_file))
            log_line(LOG_LEVEL_WARNING, "%s; only the gateway needs to", error->message);
        else
            return false;
    }
    return true;
}

const struct webhook *webhooks_find(const struct webhooks *webhooks, const char *name)
{
    return map_get_text(&webhooks->by_name, name);
}

bool webhook_has_key(const struct webhook *webhook, const char *key)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)key, strlen(key), digest);
    return CRYPTO_memcmp(digest, webhook->key_digest, sizeof digest) == 0;
}

struct request *webhook_authorize(const struct webhook *webhook, const struct request *request)
{
    char *own = mem_text(url_query(request->target)), *shared = mem_text(webhook->query);
    for (size_t i = 0; i < COUNT_OF(credential_names); i++)
        url_remove_parameter(own, credential_names[i]);
    /* The call's own thread comes before one in the file. */
    char *names = mem_text(own);
    for (char *rest = names, *pair; (pair = strsep(&rest, "&"));)
        if (*pair)
            url_remove_parameter(shared, strsep(&pair, "="));
    struct message *message = strstr(shared, "thread") ? request_message(request) : NULL;
    if (message && json_object_get(message_json(message), "thread")) {
        url_remove_parameter(shared, "threadKey");
        url_remove_parameter(shared, "thread_key");
    }
    message_free(message);

    char *target = mem_format("%s?%s%s%s", webhook->path, shared, *own ? "&" : "", own);
    struct request *authorized =
        request_new(request->verb, target, request->headers, request->body, request->body_size);
    free(target);
    free(names);
    free(shared);
    free(own);
    return authorized;
}

struct merge_traits webhook_keep(const struct webhook *webhook, const struct call_facts *facts,
                                 const struct message *message, struct kept_request *kept)
{
    TEXT_COPY(kept->webhook.name, webhook->name);
    kept->webhook.token_hash = webhook->token_hash;
    struct request *authorized = webhook_authorize(webhook, kept->request);
    const struct merge_traits traits = merge_traits_of(facts, authorized, message);
    free(authorized);
    return traits;
}

static void hide(const char *secret, size_t secret_size, struct evbuffer *reply)
{
    const size_t size = evbuffer_get_length(reply);
    if (secret_size < MIN_HIDDEN_BYTES || !size)
        return;
    char *body = (char *)evbuffer_pullup(reply, -1);
    for (char *at = body; (at = memmem(at, size - (size_t)(at - body), secret, secret_size));
         at += secret_size)
        memset(at, '*', secret_size);
}

/* The signs of base64 may be quoted in several ways, so what lies between them is hidden. */
void webhook_hide_secrets(const struct request *authorized, struct evbuffer *reply)
{
    for (size_t i = 0; i < COUNT_OF(credential_names); i++) {
        char *secret = url_parameter(url_query(authorized->target), credential_names[i]);
        for (const char *at = secret; at && *at; at += *at != '\0') {
            const size_t size = strcspn(at, "=+/");
            hide(at, size, reply);
            at += size;
        }
        free(secret);
    }
}
