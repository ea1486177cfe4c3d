/* The memory that large replies take, from when they arrive until their callers have read them. */
#pragma once

#include "base/map.h"
#include "call/place.h"

#include <event2/buffer.h>
#include <stdint.h>

/* Start it as {0}. It must outlast the bodies. */
struct reply_budget {
    int64_t bytes;
    struct map shares; /* by target, of those that hold any */
};

/*
 * Adds the bytes to a reply's body, or gives false if there is no room. Past the limit there is
 * some for the spaces and projects that hold little, so that one cannot keep out the others.
 */
bool reply_budget_add(struct reply_budget *budget, int64_t limit_bytes, const struct place *place,
                      struct evbuffer *body, const char *bytes, size_t size);
