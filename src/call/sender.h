/*
 * Who made a call, and which senders an operator means. A sender's name is its address and product
 * ("10.0.0.7 curl"), its address alone, or a name that the caller gave, which has neither part.
 */
#pragma once

#include "base/address.h"

/* How senders share a space. The core acts on these figures, and the forecast goes by them. */
enum {
    /* A sender with more calls waiting than this has a backlog, even before its first turn. */
    MAX_QUIET_CALLS = 8,
    /* Senders share a message only once a round of turns would take this long, or merge.after. */
    SLOW_ROUND_MS = 10000,
};

/* The sender of the gateway's own notices. No caller may take the name. */
#define GATEWAY_SENDER "chatquota notices"

bool sender_is_gateway(const char *name);

/* A SENDER, parsed. All zeros matches every sender. */
struct sender_filter {
    char text[sizeof(struct phrase)]; /* as it was typed */
    bool is_range;                    /* one address is a range too */
    struct address_range range;
};

bool sender_filter_parse(const char *text, struct sender_filter *filter, struct error *error);
/* By the whole name, the whole product, or a range that holds the address; in any case. */
bool sender_filter_matches(const struct sender_filter *filter, const char *name);

/* Reads a name that a caller gives itself. */
bool sender_parse_name(const char *text, struct phrase *name, struct error *error);
/* Points into `name`, at an empty string if only the address is known. NULL for a given name. */
const char *sender_product(const char *name);
