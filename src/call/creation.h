/* The two things that matter in a creation: its requestId, and whether it is a direct message. */
#pragma once

#include "base/text.h"
#include "call/facts.h"
#include "chat/request.h"

/* Where a requestId of ours goes. */
enum id_slot {
    ID_NONE,
    ID_IN_QUERY,
    ID_IN_BODY,
};

/* For a method that takes one. */
enum id_slot creation_id_slot(const char *method);
/* A random UUID. */
struct phrase creation_request_id(void);
/* The id of a merged message, from that of its members so far and the next one's. */
struct phrase creation_join_ids(struct phrase so_far, struct phrase next);

/*
 * Completes the facts of a space creation from its unpacked body, and gives whether that can be
 * given a requestId. A body that is not strict JSON is left for Google to judge.
 */
bool creation_read_body(const struct route *route, const char *body, size_t size,
                        struct call_facts *facts);
/* A new request. NULL if the id is to go in a body that is not JSON. */
struct request *creation_with_id(const struct request *request, enum id_slot slot, const char *id);
