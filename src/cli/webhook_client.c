#include "cli/webhook_client.h"

#include "base/log.h"
#include "call/place.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CONNECT_TIMEOUT_S = 10,
    TIMEOUT_S = 120,
    MAX_ANSWER_BYTES = 1024 * 1024,
};

struct webhook_client {
    CURL *curl;
    CURLU *url;
    struct curl_slist *headers;
    char *gateway; /* its host and port, for messages */
    json_t *answer;
    json_t *thread; /* for the body of every post, or NULL */
    bool (*gives_up)(void *context);
    void *context;
    bool wants_mention; /* until a post is stored */
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *gateway_url(const struct invocation *invocation)
{
    const char *given = invocation_flag(invocation, "gateway");
    if (given || (given = variable("CHATQUOTA_URL")))
        return mem_text(given);
    const struct config *config = invocation->config;
    const char *scheme =
        *config->gateway.tls_cert && !config->gateway.tls_listen.size ? "https" : "http";
    const struct phrase address = address_format(&config->gateway.listen);
    const char *port = strrchr(address.text, ':');
    if (text_after(address.text, "0.0.0.0:"))
        return mem_format("%s://127.0.0.1%s", scheme, port);
    if (text_after(address.text, "[::]:"))
        return mem_format("%s://[::1]%s", scheme, port);
    return mem_format("%s://%s", scheme, address.text);
}

static bool set_url(struct webhook_client *client, const char *base, const char *webhook,
                    struct error *error)
{
    int length = (int)strlen(base);
    while (length && base[length - 1] == '/')
        length--;
    char *url = mem_format("%.*s/webhooks/%s", length, base, webhook);
    const bool valid = (text_after(base, "http://") || text_after(base, "https://")) &&
                       !strpbrk(base, "?#") && !curl_url_set(client->url, CURLUPART_URL, url, 0);
    free(url);
    if (!valid)
        return FAIL(error, "the gateway's URL is malformed; write it like http://127.0.0.1:8429");
    char *host, *port;
    curl_url_get(client->url, CURLUPART_HOST, &host, 0);
    curl_url_get(client->url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    client->gateway = mem_format("%s:%s", host, port);
    if (host_is_loopback(host))
        curl_easy_setopt(client->curl, CURLOPT_NOPROXY, "*");
    curl_free(host);
    curl_free(port);
    return true;
}

static bool set_key(struct webhook_client *client, struct error *error)
{
    const char *key = variable("CHATQUOTA_KEY");
    if (!key)
        return true;
    /* libcurl would pass a line end on, as the start of another header. */
    if (strpbrk(key, "\r\n"))
        return FAIL(error, "CHATQUOTA_KEY has a line end in it");
    curl_easy_setopt(client->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(client->curl, CURLOPT_XOAUTH2_BEARER, key);
    return true;
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *stream)
{
    return ftell(stream) > MAX_ANSWER_BYTES ? 0 : fwrite(bytes, size, count, stream);
}

static size_t on_header(const char *line, size_t size, size_t count, void *context)
{
    struct webhook_answer *answer = context;
    char *header = mem_copy(line, count);
    if (strcasestr(header, "Chatquota-Webhook:") == header) {
        answer->is_stored = true;
        answer->looks_revoked = strstr(header, "looks-revoked");
    }
    free(header);
    return size * count;
}

static void set_options(struct webhook_client *client)
{
    static const char *const headers[] = {"Content-Type: application/json", "Expect:"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        client->headers = mem_checked(curl_slist_append(client->headers, headers[i]));
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(client->curl, CURLOPT_USERAGENT, "chatquota/" PACKAGE_VERSION);
    curl_easy_setopt(client->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(client->curl, CURLOPT_HEADERFUNCTION, on_header);
    /* libcurl posts again, unasked, when a reused connection dies. That could store a part twice.
     */
    curl_easy_setopt(client->curl, CURLOPT_FORBID_REUSE, 1L);
    if (variable("SSL_CERT_FILE"))
        curl_easy_setopt(client->curl, CURLOPT_CAINFO, variable("SSL_CERT_FILE"));
}

struct webhook_client *webhook_client_new(const struct invocation *invocation, struct error *error)
{
    const char *webhook = invocation->operands.items[0];
    if (!name_is_valid(TARGET_SPACE, webhook)) {
        /* It is not repeated, since it may be a URL with a token. */
        error_set(error,
                  "WEBHOOK is the name of a [webhook NAME] section in the gateway's settings");
        return NULL;
    }
    struct webhook_client *client = mem_zeroed(sizeof *client);
    client->curl = mem_checked(curl_easy_init());
    client->url = mem_checked(curl_url());
    set_options(client);
    char *base = gateway_url(invocation);
    const bool ready = set_url(client, base, webhook, error) && set_key(client, error);
    free(base);
    if (ready)
        return client;
    webhook_client_free(client);
    return NULL;
}

void webhook_client_free(struct webhook_client *client)
{
    curl_easy_cleanup(client->curl);
    curl_url_cleanup(client->url);
    curl_slist_free_all(client->headers);
    json_decref(client->answer);
    json_decref(client->thread);
    free(client->gateway);
    free(client);
}

static void add_parameter(CURLU *url, const char *name, const char *value)
{
    char *encoded = mem_checked(curl_easy_escape(NULL, value, 0));
    char *pair = mem_format("%s=%s", name, encoded);
    curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY);
    free(pair);
    curl_free(encoded);
}

void webhook_client_add_parameter(struct webhook_client *client, const char *name,
                                  const char *value)
{
    add_parameter(client->url, name, value);
}

bool webhook_client_set_thread(struct webhook_client *client, const char *key, struct error *error)
{
    add_parameter(client->url, "messageReplyOption", "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD");
    client->thread = json_pack("{s:s}", "threadKey", key);
    return client->thread || FAIL(error, "the thread's key is not UTF-8");
}

void webhook_client_mention_once(struct webhook_client *client)
{
    client->wants_mention = true;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct webhook_client *client = context;
    return client->gives_up(client->context);
}

void webhook_client_await_receipts(struct webhook_client *client, bool (*gives_up)(void *context),
                                   void *context)
{
    client->gives_up = gives_up;
    client->context = context;
    client->headers = mem_checked(curl_slist_append(client->headers, "Prefer: respond-async"));
    /* systemd's socket keeps a post until the gateway is back, so a second try would be a double.
     */
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, 0L);
    curl_easy_setopt(client->curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(client->curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(client->curl, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(client->curl, CURLOPT_NOPROGRESS, 0L);
}

bool webhook_client_post(struct webhook_client *client, json_t *message, const char *request_id,
                         struct webhook_answer *answer, struct error *error)
{
    CURLU *url = mem_checked(curl_url_dup(client->url));
    if (request_id)
        add_parameter(url, "requestId", request_id);
    if (client->wants_mention)
        add_parameter(url, "chatquota_mention", "true");
    if (client->thread)
        json_object_set(message, "thread", client->thread);
    char *body = mem_checked(json_dumps(message, JSON_COMPACT)), *received;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&received, &size));
    curl_easy_setopt(client->curl, CURLOPT_CURLU, url);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, stream);
    *answer = (struct webhook_answer){0};
    curl_easy_setopt(client->curl, CURLOPT_HEADERDATA, answer);
    const CURLcode result = curl_easy_perform(client->curl);
    fclose(stream);

    long status = 0, sent_bytes = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(client->curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    json_decref(client->answer);
    client->answer = json_loadb(received, size, 0, NULL);
    answer->status = (int32_t)status;
    answer->body = client->answer;
    const char *name = json_string_value(json_object_get(answer->body, "name"));
    const char *state = json_string_value(json_object_get(answer->body, "status"));
    answer->is_muted = state && strcmp(state, "muted") == 0;
    answer->is_stored |= status == 200 && name && text_after(name, "spaces/");
    client->wants_mention &= !answer->is_stored;
    free(received);
    free(body);
    json_decref(message);
    curl_url_cleanup(url);
    answer->is_worth_retrying = status == 429 || status >= 502;
    if (result == CURLE_OK)
        return true;
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return FAIL(error,
                    "the certificate at %s is not trusted, or is for another host; "
                    "set SSL_CERT_FILE to a file that holds it or its issuer's",
                    client->gateway);
    if (result == CURLE_SSL_CACERT_BADFILE)
        return FAIL(
            error,
            "cannot read the certificates to trust; set SSL_CERT_FILE to a PEM file of them");
    answer->is_worth_retrying = true;
    const char *cause =
        result == CURLE_ABORTED_BY_CALLBACK ? "it took too long" : curl_easy_strerror(result);
    if (sent_bytes)
        return FAIL(error, "the gateway at %s gave no answer, and may have taken the message: %s",
                    client->gateway, cause);
    return FAIL(error, "cannot reach a gateway at %s: %s; start one, or name it with --gateway",
                client->gateway, cause);
}

bool webhook_client_complain(const struct webhook_answer *answer, struct error *error)
{
    if (answer->is_muted)
        return FAIL(error, "the message was muted; 'chatquota status' lists the mutes");
    const char *words =
        json_string_value(json_object_get(json_object_get(answer->body, "error"), "message"));
    const char *own = words ? text_after(words, "chatquota: ") : NULL;
    if (own && answer->status == 401 && variable("CHATQUOTA_KEY"))
        return FAIL(error,
                    "the gateway answered 401: the key in CHATQUOTA_KEY is wrong for this webhook");
    if (own)
        return FAIL(error, "the gateway answered %d: %s%s", (int)answer->status, own,
                    answer->status == 401 ? "; set CHATQUOTA_KEY to it" : "");
    if (words || answer->is_stored)
        return FAIL(error, "Google answered %d%s%s", (int)answer->status, words ? ": " : "",
                    words ? words : "");
    return FAIL(error, "the answer, with status %d, is not a gateway's; check --gateway",
                (int)answer->status);
}

void webhook_client_warn_of_revocation(void)
{
    log_line(LOG_LEVEL_WARNING, "the webhook looks revoked: Google keeps rejecting its token; "
                                "put a new URL in its url_file, and reload the gateway");
}
