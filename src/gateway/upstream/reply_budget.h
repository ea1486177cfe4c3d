/* The memory that large replies take, from arrival until the caller has read the reply. */
#pragma once

#include "base/map.h"
#include "call/place.h"

#include <event2/buffer.h>
#include <stdint.h>

/* Initialise as {0}. The budget must outlast the bodies. */
struct reply_budget {
    int64_t bytes;
    struct map shares; /* the bytes that each target holds, by name */
};

/*
 * Adds the bytes to a reply's body, or returns false if there is no room. Past the limit, a space
 * or project that holds little still gets some room, so that no target can shut out the rest.
 */
bool reply_budget_add(struct reply_budget *budget, int64_t limit_bytes, const struct place *place,
                      struct evbuffer *body, const char *bytes, size_t size);
