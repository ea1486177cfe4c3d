/* Addresses to listen on, and ranges of addresses to let in. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

/* IPv4 ranges are kept in their IPv6-mapped form. */
struct address_range {
    struct in6_addr start;
    uint8_t prefix_bits;
};

/* "127.0.0.1:8429", "[::1]:8429" or "localhost:8429". Port 0 asks for any free one. */
bool address_parse(const char *text, struct address *address, struct error *error);
struct phrase address_format(const struct address *address);
/* These two have no port: "127.0.0.1" or "::1". */
bool address_parse_host(const char *text, struct address *address);
struct phrase address_format_host(const struct address *address);
bool address_is_loopback(const struct sockaddr *socket);
/* For a URL's host, which is not looked up: only "localhost" and literal addresses count. */
bool host_is_loopback(const char *host);

/* "10.0.0.0/8", "fd00::/8" or one address. */
bool address_range_parse(const char *text, struct address_range *range, struct error *error);
bool address_range_holds(const struct address_range *range, const struct sockaddr *socket);
