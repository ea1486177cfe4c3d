#include "gateway/upstream/sender.h"

#include "base/clock.h"
#include "gateway/upstream/multi.h"
#include "gateway/upstream/reply_budget.h"
#include "gateway/upstream/trace.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    /* A connection carries 100 streams. Uncapped, curl connects for nearly every request. */
    MAX_MULTIPLEXED_CONNECTIONS = 12,
};

/* Kept after use, since a new handle costs more than a request. */
struct transfer {
    struct sender *sender;
    CURL *easy;
    struct multi *multi; /* the multi handle that runs this transfer */
    struct curl_slist *headers;
    struct place place;
    struct trace trace;
    int32_t sends;
    struct transfer_end end;
    transfer_receiver *receiver;
    void *context;
    struct transfer *prev, *next;
};

struct sender {
    struct event_base *base;
    int64_t max_transfers;
    struct multi *multi; /* for new transfers */
    const struct config *config;
    char *path_prefix; /* of the upstream's URL */
    bool loopback;
    struct reply_budget replies;
    struct traces traces;
    struct transfer *running, *spare;
};

static void note_if_unprocessed(struct transfer *transfer)
{
    if (trace_end(&transfer->trace) && !transfer->end.flight.replied_us)
        transfer->end.sent = false;
}

/* curl comes here a second time to resend on a new connection, which could make a double. */
static int on_connected(void *context, char *remote_ip, char *local_ip, int remote_port,
                        int local_port)
{
    (void)local_ip, (void)remote_port;
    struct transfer *transfer = context;
    struct transfer_end *end = &transfer->end;
    note_if_unprocessed(transfer);
    if (end->sent) {
        end->fault = "The connection closed before any reply";
        return CURL_PREREQFUNC_ABORT;
    }
    trace_begin(&transfer->trace, remote_ip, local_port);
    transfer->sends++;
    end->sent = true;
    end->flight.left_us = clock_steady_us();
    return CURL_PREREQFUNC_OK;
}

static size_t on_header(char *line, size_t one, size_t size, void *context)
{
    (void)one;
    struct transfer_end *end = &((struct transfer *)context)->end;
    if (!end->flight.replied_us)
        end->flight.replied_us = clock_steady_us();
    response_add_line(end->response, line, size);
    return size;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct transfer *transfer = context;
    struct sender *sender = transfer->sender;
    if (reply_budget_add(&sender->replies, sender->config->gateway.max_held_bytes, &transfer->place,
                         transfer->end.response->body, bytes, size))
        return size;
    transfer->end.fault = "The replies in memory are over gateway.max_held_bytes";
    return 0;
}

/* The URL is the upstream's alone. The caller's text only ever becomes the request line. */
static void set_upstream(const struct sender *sender, CURL *easy)
{
    const struct config *config = sender->config;
    curl_easy_setopt(easy, CURLOPT_URL, config->gateway.upstream);
    curl_easy_setopt(easy, CURLOPT_PROXY, sender->loopback ? "" : NULL);
    const bool may_be_http2 = !text_after(config->gateway.upstream, "http:");
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)may_be_http2);
    curl_easy_setopt(easy, CURLOPT_VERBOSE, (long)may_be_http2); /* for the trace */
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)config->gateway.timeout_ms);
    if (config->gateway.upstream_ca[0]) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, config->gateway.upstream_ca);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

static struct transfer *take_transfer(struct sender *sender)
{
    struct transfer *transfer = sender->spare;
    if (transfer) {
        DL_DELETE(sender->spare, transfer);
        return transfer;
    }
    transfer = mem_zeroed(sizeof *transfer);
    transfer->sender = sender;
    CURL *easy = transfer->easy = mem_checked(curl_easy_init());
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Do not wait for a DNS lookup when a transfer ends. The lookup's thread cleans up. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    trace_attach(&transfer->trace, &sender->traces, easy);
    set_upstream(sender, easy);
    return transfer;
}

static struct curl_slist *header_list(const char *headers)
{
    struct curl_slist *list = NULL;
    char *lines = mem_text(headers), *cursor = NULL;
    for (char *line = strtok_r(lines, "\n", &cursor); line; line = strtok_r(NULL, "\n", &cursor)) {
        /* To curl, "Name:" removes a header and "Name;" is an empty one. */
        char *colon = strchrnul(line, ':');
        if (strcmp(colon, ": ") == 0)
            stpcpy(colon, ";");
        list = mem_checked(curl_slist_append(list, line));
    }
    free(lines);
    static const char *const not_ours_to_add[] = {"Accept:", "Content-Type:", "Expect:"};
    for (size_t i = 0; i < COUNT_OF(not_ours_to_add); i++)
        list = mem_checked(curl_slist_append(list, not_ours_to_add[i]));
    return list;
}

static void set_request(const struct sender *sender, struct transfer *transfer,
                        const struct request *request)
{
    CURL *easy = transfer->easy;
    char *target = mem_format("%s%s", sender->path_prefix, request->target);
    curl_easy_setopt(easy, CURLOPT_REQUEST_TARGET, target);
    free(target);

    transfer->headers = header_list(request->headers);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    if (strcmp(request->verb, "HEAD") == 0) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (request->body_size || request->verb[0] == 'P') {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->verb);
}

void sender_send(struct sender *sender, const struct place *place, const struct request *request,
                 transfer_receiver *receiver, void *context)
{
    struct transfer *transfer = take_transfer(sender);
    transfer->place = *place;
    transfer->sends = 0;
    transfer->end = (struct transfer_end){.response = response_new()};
    transfer->receiver = receiver;
    transfer->context = context;
    set_request(sender, transfer, request);
    DL_APPEND(sender->running, transfer);
    transfer->multi = sender->multi;
    multi_add(transfer->multi, transfer->easy);
}

static void transfer_free(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    free(transfer);
}

static void finish(struct sender *sender, struct transfer *transfer, const char *fault)
{
    note_if_unprocessed(transfer);
    multi_remove(transfer->multi, transfer->easy);
    curl_slist_free_all(transfer->headers);
    struct transfer_end end = transfer->end;
    if (fault) {
        response_free(end.response);
        end = (struct transfer_end){.fault = end.fault ? end.fault : fault, .sent = end.sent};
    }
    DL_DELETE(sender->running, transfer);
    transfer_receiver *receiver = transfer->receiver;
    void *context = transfer->context;
    /* Reuse a handle only if its settings are current and curl never resent on it: curl allows a
     * handle five resends in all. */
    if (transfer->multi == sender->multi && transfer->sends == 1 && !fault)
        DL_PREPEND(sender->spare, transfer);
    else
        transfer_free(transfer);
    receiver(context, &end);
}

static void cap_connections(const struct sender *sender, bool multiplexed)
{
    multi_set(sender->multi, CURLMOPT_MAX_HOST_CONNECTIONS,
              multiplexed ? MAX_MULTIPLEXED_CONNECTIONS : 0);
}

static multi_receiver on_done;

static void start_afresh(struct sender *sender)
{
    if (sender->multi)
        multi_retire(sender->multi);
    sender->multi = multi_new(sender->base, on_done, sender);
    multi_set(sender->multi, CURLMOPT_MAXCONNECTS, (long)sender->max_transfers);
    cap_connections(sender, !text_after(sender->config->gateway.upstream, "http:"));
}

static void on_done(void *context, CURL *easy, CURLcode result)
{
    struct sender *sender = context;
    struct transfer *transfer;
    long status = 0, version = 0;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, (char **)&transfer);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    if (result == CURLE_OK)
        cap_connections(sender, version >= CURL_HTTP_VERSION_2_0);
    /* curl keeps using an HTTP/2 connection that has gone silent, so every retry would hang too. */
    if (result == CURLE_OPERATION_TIMEDOUT && transfer->multi == sender->multi)
        start_afresh(sender);
    transfer->end.response->status = (int32_t)status;
    finish(sender, transfer, result == CURLE_OK ? NULL : curl_easy_strerror(result));
}

void sender_abort(struct sender *sender, const char *fault)
{
    while (sender->running)
        finish(sender, sender->running, fault);
}

static void free_spares(struct sender *sender)
{
    struct transfer *transfer, *next;
    DL_FOREACH_SAFE (sender->spare, transfer, next)
        transfer_free(transfer);
    sender->spare = NULL;
}

void sender_configure(struct sender *sender, const struct config *config)
{
    const char *upstream = config->gateway.upstream;
    const char *path = strchrnul(strstr(upstream, "//") + 2, '/');
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    free(sender->path_prefix);
    sender->path_prefix = mem_copy(path, length);
    sender->config = config;
    sender->loopback = config_upstream_is_loopback(config);
    start_afresh(sender);
    free_spares(sender);
}

struct sender *sender_new(struct event_base *base, const struct config *config,
                          int64_t max_transfers)
{
    struct sender *sender = mem_zeroed(sizeof *sender);
    sender->base = base;
    sender->max_transfers = max_transfers;
    sender_configure(sender, config);
    return sender;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    free_spares(sender);
    multi_free(sender->multi);
    free(sender->path_prefix);
    free(sender);
}
