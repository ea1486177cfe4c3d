/* The requests of queued calls that are waiting or dead: the only place that holds secrets. */
#pragma once

#include "call/sender.h"
#include "store/history.h"
#include "store/keyring.h"

struct queued_call {
    struct stored_call call;
    int64_t queued_ms; /* expiry counts from here */
    int64_t body_bytes;
    bool has_named_webhook, has_bearer;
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

bool outbox_has_bearer(struct store *store, int64_t call_id);
/* Returns the request without its credentials. `request` is NULL if there is no such call. */
struct kept_request outbox_request(struct store *store, int64_t call_id);
/* Reads the request with its credentials. Unless this gives END_NONE, `request` is NULL. */
enum end_reason outbox_open(struct store *store, const struct keyring *keyring, int64_t call_id,
                            struct kept_request *kept);
/* Seals requests that are in the clear. Returns the id to go on from, or NEVER at the end. */
int64_t outbox_seal_slice(struct store *store, int64_t first_id, struct slice limit,
                          const struct seal_key *key);

/* `key` may be NULL only if the request has nothing to seal. */
void outbox_insert(struct store *store, int64_t call_id, const struct kept_request *kept,
                   const struct merge_traits *traits, const struct seal_key *key, int64_t at_ms);
/*
 * Saves progress; a NULL `last_error` keeps the stored error. Returns the size of the body, which
 * SQLite may rewrite.
 */
int64_t outbox_update(struct store *store, int64_t call_id, struct progress progress,
                      const char *last_error);
/* Notes the token under which the call leaves. Returns the size of the body. */
int64_t outbox_set_token(struct store *store, int64_t call_id, int64_t token_hash);
/* Stores an empty request for a call that has lost its row, so that the call can be listed. */
void outbox_stand_in(struct store *store, int64_t call_id, int64_t at_ms);
/*
 * Restarts a dead call's expiry, sets its progress and any new credential, and frees it to use any
 * token. Returns the size of the body.
 */
int64_t outbox_renew(struct store *store, int64_t call_id, struct progress progress,
                     const struct new_credential *credential, int64_t at_ms);
/* Deletes and overwrites the request. Returns the size of the body. */
int64_t outbox_erase(struct store *store, int64_t call_id);
/* Clears the last traces of erased requests from the files. Call outside a transaction. */
bool outbox_scrub(struct store *store, struct error *error);
