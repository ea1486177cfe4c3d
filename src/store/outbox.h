/* The requests of queued calls that are waiting or dead: the only place that holds secrets. */
#pragma once

#include "chat/request.h"
#include "store/history.h"

/* How far a queued call has got. */
struct progress {
    int32_t tries;
    int32_t retries; /* those that count toward the limit */
    bool unsure;     /* it is in flight and must not be repeated */
};

struct queued_call {
    struct stored_call call;
    int64_t queued_ms; /* expiry counts from here */
    struct progress progress;
    const char *last_error;     /* empty if there is none; lasts only for the visit */
    enum end_reason end_reason; /* why it is dead */
};

/* Which queued calls a command means. */
struct selection {
    struct target target;
    int64_t first_id, last_id;
    int64_t before_ms; /* accepted up to this instant */
    bool dead_only;
};

typedef bool queued_visitor(void *context, const struct queued_call *queued);

struct selection selection_of_all(void);
bool selection_has(const struct selection *selection, int64_t id, int64_t accepted_ms,
                   const struct place *place);

/* In the order of their ids. The visitor gives false to stop. */
void outbox_each(struct store *store, const struct selection *selection, queued_visitor *visit,
                 void *context);
/* NULL if it is not there. */
struct request *outbox_request(struct store *store, int64_t call_id);

void outbox_insert(struct store *store, int64_t call_id, const struct request *request,
                   int64_t at_ms);
/* A NULL `last_error` keeps the one before. */
void outbox_update(struct store *store, int64_t call_id, struct progress progress,
                   const char *last_error);
/* Gives a dead call its full time and retries again. */
void outbox_renew(struct store *store, int64_t call_id, int64_t at_ms);
void outbox_erase(struct store *store, int64_t call_id);

/* Clears the last traces of erased requests from the files. Call it outside any transaction. */
bool outbox_scrub(struct store *store, struct error *error);
