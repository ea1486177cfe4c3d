#include "gateway/http/arrival.h"

#include "base/clock.h"
#include "gateway/http/headers.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/queue.h>

#define FORWARDED_FOR "X-Forwarded-For"

enum {
    MAX_PRODUCT_BYTES = 32,
};

static const struct sockaddr *socket_of(const struct address *address)
{
    return (const struct sockaddr *)&address->socket;
}

static bool is_among(const struct address_ranges *ranges, const struct address *address)
{
    for (size_t i = 0; i < ranges->list.count; i++)
        if (address_range_holds(&ranges->list.items[i], socket_of(address)))
            return true;
    return false;
}

static struct address peer_of(struct evhttp_request *http)
{
    const struct sockaddr *socket = evhttp_connection_get_addr(evhttp_request_get_connection(http));
    struct address peer = {.size = socket->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                                                 : sizeof(struct sockaddr_in)};
    memcpy(&peer.socket, socket, peer.size);
    return peer;
}

static bool claims_to_forward(const struct evkeyvalq *headers)
{
    static const char *const names[] = {FORWARDED_FOR, "Forwarded", "X-Real-IP"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (headers_find(headers, names[i]))
            return true;
    return false;
}

/*
 * Each proxy adds its own peer on the right, so an entry is believed only if all to its right are
 * listed. Reading from the left, each entry that is not listed cancels those before it.
 */
static void note_hop(struct arrival *arrival, const char *hop, const struct address_ranges *trusted)
{
    struct address address;
    struct error ignored;
    if (!address_parse_host(hop, &address) && !address_parse(hop, &address, &ignored)) {
        arrival->forwarding = FORWARDING_UNREADABLE;
    } else if (arrival->forwarding == FORWARDING_UNMARKED || !is_among(trusted, &address)) {
        arrival->forwarding = FORWARDING_TRUSTED;
        arrival->caller = address;
    }
}

void arrival_find_caller(struct arrival *arrival, const struct address_ranges *trusted_proxies)
{
    struct evkeyvalq *headers = evhttp_request_get_input_headers(arrival->http);
    const struct address peer = arrival->caller = peer_of(arrival->http);
    if (!is_among(trusted_proxies, &peer)) {
        arrival->forwarding = claims_to_forward(headers) ? FORWARDING_UNLISTED : FORWARDING_NONE;
        return;
    }
    arrival->forwarding = FORWARDING_UNMARKED;
    const struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next) {
        if (strcasecmp(header->key, FORWARDED_FOR) != 0)
            continue;
        char *hops = mem_text(header->value), *cursor = NULL;
        for (char *hop = strtok_r(hops, ", \t", &cursor); hop;
             hop = strtok_r(NULL, ", \t", &cursor))
            note_hop(arrival, hop, trusted_proxies);
        free(hops);
    }
    if (arrival->forwarding != FORWARDING_TRUSTED)
        arrival->caller = peer;
    while (evhttp_remove_header(headers, FORWARDED_FOR) == 0)
        continue;
}

struct phrase arrival_sender(const struct arrival *arrival)
{
    const char *agent = headers_find(evhttp_request_get_input_headers(arrival->http), "User-Agent");
    const size_t length = agent ? headers_token_length(agent) : 0;
    const struct phrase host = address_format_host(&arrival->caller);
    if (!length)
        return host;
    return phrase_of("%s %.*s", host.text, (int)min_i64((int64_t)length, MAX_PRODUCT_BYTES), agent);
}

static bool is_caller_readable(const struct arrival *arrival, struct error *error)
{
    return arrival->forwarding != FORWARDING_UNREADABLE ||
           FAIL(error, "the " FORWARDED_FOR " from %s does not give the caller's address",
                address_format_host(&arrival->caller).text);
}

bool arrival_is_allowed(const struct arrival *arrival, const struct config *config,
                        struct error *error)
{
    if (!is_caller_readable(arrival, error))
        return false;
    return address_is_loopback(socket_of(&arrival->caller)) ||
           is_among(&config->gateway.allow, &arrival->caller) ||
           FAIL(error, "%s is not in gateway.allow", address_format_host(&arrival->caller).text);
}

bool arrival_is_local(const struct arrival *arrival, struct error *error)
{
    const struct phrase host = address_format_host(&arrival->caller);
    if (!is_caller_readable(arrival, error))
        return false;
    if (arrival->forwarding == FORWARDING_UNLISTED)
        return FAIL(error, "%s forwarded this request, and is not in gateway.trusted_proxies",
                    host.text);
    if (arrival->forwarding == FORWARDING_UNMARKED)
        return FAIL(error, "%s is in gateway.trusted_proxies, and sent no " FORWARDED_FOR,
                    host.text);
    return address_is_loopback(socket_of(&arrival->caller)) ||
           FAIL(error, "%s is not a loopback address", host.text);
}
