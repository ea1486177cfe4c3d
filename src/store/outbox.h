/* The requests of queued calls that are waiting or dead: the only place that holds secrets. */
#pragma once

#include "call/sender.h"
#include "store/history.h"

struct queued_call {
    struct stored_call call;
    int64_t queued_ms; /* expiry counts from here */
    int64_t body_bytes;
    bool has_named_webhook;
    struct progress progress;
    const char *last_error;     /* empty for no error; valid only during the visit */
    enum end_reason end_reason; /* why the call is dead */
};

/* Selects the queued calls that meet every condition. */
struct selection {
    struct target target;
    int64_t first_id, last_id;
    const int64_t *ids; /* rising; NULL for any */
    size_t id_count;
    int64_t order_id;            /* the order whose stored ids stand in for `ids`; or 0 */
    int64_t after_ms, before_ms; /* accepted in this range */
    bool dead_only, waiting_only;
    struct sender_filter sender;
    const char *pattern; /* tried on the message, as by message_matches; or NULL */
};

/* Returns false to stop. A visitor must not start another visit of the outbox. */
typedef bool queued_visitor(void *context, const struct queued_call *queued);

struct selection selection_of_all(void);

/*
 * Visits the selected calls in order of id. An invalid pattern selects nothing. A call on which the
 * pattern reaches its match limit is skipped, with a warning in the log.
 */
void outbox_each(struct store *store, const struct selection *selection, queued_visitor *visit,
                 void *context);

/* A limit on the work of one step, counting the calls that are looked at and not selected too. */
struct slice {
    int64_t rows, bytes;
};

/* As outbox_each, within the limit. Returns the id to go on from, or NEVER at the end. */
int64_t outbox_slice(struct store *store, const struct selection *selection, struct slice limit,
                     queued_visitor *visit, void *context);
/* The members of a merged message that are waiting or dead, in order. */
void outbox_members(struct store *store, int64_t merged_into, queued_visitor *visit, void *context);
/* Visits the members that the selection covers. All members share one allowance for the pattern. */
void outbox_selected_members(struct store *store, int64_t merged_into,
                             const struct selection *selection, queued_visitor *visit,
                             void *context);

/* Its `request` is NULL if it is not there. */
struct kept_request outbox_request(struct store *store, int64_t call_id);

void outbox_insert(struct store *store, int64_t call_id, const struct kept_request *kept,
                   const struct merge_traits *traits, int64_t at_ms);
/* A NULL `last_error` keeps the one before. Gives the size of its body, which may be rewritten. */
int64_t outbox_update(struct store *store, int64_t call_id, struct progress progress,
                      const char *last_error);
/* Notes the token under which the call leaves. Gives the size of its body, as above. */
int64_t outbox_set_token(struct store *store, int64_t call_id, int64_t token_hash);
/* Puts an empty request in place of one that is missing, so that its call can still be listed. */
void outbox_stand_in(struct store *store, int64_t call_id, int64_t at_ms);
/* Gives a dead call its full time, this progress, any token, and the webhook `via` unless empty. */
int64_t outbox_renew(struct store *store, int64_t call_id, struct progress progress,
                     const char *via, int64_t at_ms);
/* Gives the size of its body, all of which is overwritten. */
int64_t outbox_erase(struct store *store, int64_t call_id);
/* Clears the last traces of erased requests from the files. Call it outside any transaction. */
bool outbox_scrub(struct store *store, struct error *error);
