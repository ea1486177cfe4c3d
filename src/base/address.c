#include "base/address.h"

#include "base/units.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>

enum {
    MAPPED_PREFIX_BITS = 96,
    ADDRESS_BITS = 128,
};

static bool resolve(const char *host, const char *port, struct address *address)
{
    char bare[INET6_ADDRSTRLEN + 2];
    const bool bracketed = host[0] == '[' && host[strlen(host) - 1] == ']';
    if (!TEXT_COPY(bare, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host + bracketed))
        return false;
    if (bracketed)
        bare[strlen(bare) - 1] = '\0';

    /* Stricter than getaddrinfo, which would read "10" as 0.0.0.10. */
    struct in_addr dotted;
    if (!strchr(bare, ':') && inet_pton(AF_INET, bare, &dotted) != 1)
        return false;

    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;
    if (getaddrinfo(bare, port, &hints, &found) != 0)
        return false;
    *address = (struct address){.size = found->ai_addrlen};
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_parse(const char *text, struct address *address, struct error *error)
{
    char host[64];
    char *colon = TEXT_COPY(host, text) ? strrchr(host, ':') : NULL;
    int64_t port;
    if (colon) {
        *colon = '\0';
        if (count_parse(colon + 1, &port, error) && port <= UINT16_MAX &&
            resolve(host, colon + 1, address))
            return true;
    }
    return FAIL(error, "'%s' is not an address; write it like 127.0.0.1:8429 or [::1]:8429", text);
}

struct phrase address_format(const struct address *address)
{
    char host[INET6_ADDRSTRLEN] = "", port[8] = "";
    getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    return phrase_of(address->socket.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static struct in6_addr as_ipv6(const struct sockaddr *socket)
{
    if (socket->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)(const void *)socket)->sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    memcpy(&mapped.s6_addr[12], &((const struct sockaddr_in *)(const void *)socket)->sin_addr, 4);
    return mapped;
}

bool address_parse_host(const char *text, struct address *address)
{
    return resolve(text, "0", address);
}

struct phrase address_format_host(const struct address *address)
{
    const struct in6_addr host = as_ipv6((const struct sockaddr *)&address->socket);
    struct phrase phrase;
    if (IN6_IS_ADDR_V4MAPPED(&host))
        inet_ntop(AF_INET, &host.s6_addr[12], phrase.text, sizeof phrase.text);
    else
        inet_ntop(AF_INET6, &host, phrase.text, sizeof phrase.text);
    return phrase;
}

bool address_is_loopback(const struct sockaddr *socket)
{
    const struct in6_addr address = as_ipv6(socket);
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

bool host_is_loopback(const char *host)
{
    struct address address;
    return resolve(host, "0", &address) &&
           address_is_loopback((const struct sockaddr *)&address.socket);
}

bool address_range_parse(const char *text, struct address_range *range, struct error *error)
{
    char host[64];
    const bool fits = TEXT_COPY(host, text);
    char *slash = strchr(host, '/');
    if (slash)
        *slash = '\0';

    struct address address;
    if (fits && resolve(host, "0", &address)) {
        const int64_t implied = address.socket.ss_family == AF_INET ? MAPPED_PREFIX_BITS : 0;
        int64_t bits = ADDRESS_BITS - implied;
        if ((!slash || count_parse(slash + 1, &bits, error)) && implied + bits <= ADDRESS_BITS) {
            range->start = as_ipv6((const struct sockaddr *)&address.socket);
            range->prefix_bits = (uint8_t)(implied + bits);
            return true;
        }
    }
    return FAIL(error, "'%s' is not an address range; write it like 10.0.0.0/8 or fd00::/8", text);
}

bool address_range_holds(const struct address_range *range, const struct sockaddr *socket)
{
    const struct in6_addr address = as_ipv6(socket);
    for (unsigned bit = 0; bit < range->prefix_bits; bit++)
        if ((address.s6_addr[bit / 8] ^ range->start.s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}
