/* Sends requests with libcurl, to the upstream only. No request is carried out twice. */
#pragma once

#include "chat/request.h"
#include "config/config.h"
#include "engine/engine.h"
#include "gateway/upstream/response.h"

#include <event2/event.h>

struct sender;

struct transfer_end {
    struct response *response; /* for the receiver to free; NULL after a fault */
    const char *fault;         /* a fixed phrase */
    bool sent;                 /* if false, the upstream cannot have acted on the request */
    struct flight flight;
};

typedef void transfer_receiver(void *context, const struct transfer_end *end);

/* The settings must last until the next sender_configure. */
struct sender *sender_new(struct event_base *base, const struct config *config,
                          int64_t max_transfers);
/* End the transfers and free their responses first. */
void sender_free(struct sender *sender);
void sender_configure(struct sender *sender, const struct config *config);

/*
 * Starts a transfer. The request must last until `receiver` is called, which is always after
 * sender_send returns. A large reply counts against the place's share of memory.
 */
void sender_send(struct sender *sender, const struct place *place, const struct request *request,
                 transfer_receiver *receiver, void *context);
/* Ends every transfer with the given fault. */
void sender_abort(struct sender *sender, const char *fault);
