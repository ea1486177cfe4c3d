/*
 * A call's life, from being accepted to its end. Every change to a call is made here. The core does
 * no I/O and reads no clock: a driver does those. The gateway's driver uses libcurl and the
 * journal, and a simulation's driver uses a model of Google.
 *
 *     storing -> waiting <-> recording -> in flight -> ended
 *                 ^  |  ^------------------'
 *                 |  v
 *                merged -> ended, with the call that carries it
 *
 * After telling the core anything, call core_advance, and again at core_wake_us.
 */
#pragma once

#include "config/config.h"
#include "core/change.h"
#include "engine/engine.h"
#include "store/outbox.h"

struct core;
struct call;

/* One instant, by the engine's clock and the record's. */
struct instant {
    int64_t us, ms;
};

/* An attempt to send, which lasts until core_attempt_ended. */
struct outgoing {
    struct call *call;
    const struct place *place;
    const int64_t *ids; /* of the call, or of a merged message's members in order */
    size_t id_count;
    enum id_slot id_slot; /* where to add the requestId */
    bool queued, writes;
    bool is_first; /* of the call's attempts */
    int64_t accepted_ms;
    bool says_when; /* a lone message is stale, and is to say when it was accepted */
    /* Google knows a repeated requestId only under the token that the request first left with. */
    bool needs_same_token;
    void *caller; /* as submitted, if the caller has not been answered; else NULL */

    int64_t new_token_hash; /* the driver sets this if the request leaves under a new token */
};

enum answer_kind {
    ANSWER_RECEIPT,
    ANSWER_NOT_STORED, /* a queued call was not taken */
    ANSWER_REPLY,      /* the attempt that is ending, the call's or its carrier's, ended the call */
    ANSWER_GAVE_UP,    /* a relayed call could not go in time */
};

struct answer {
    enum answer_kind kind;
    int64_t call_id;
    enum end_reason reason;
    bool in_doubt;
    struct hold hold; /* after ANSWER_GAVE_UP: what held the call, and a guess at how much longer */
    int64_t wait_us;
    int64_t behind_id; /* likewise, another sender's call that had to go first, or 0 */
};

/* None of these may call the core. */
struct core_driver {
    struct instant (*now)(void *context);
    /* What the change points to lasts only until `record` returns. */
    void (*record)(void *context, const struct change *change);
    /* Whether another attempt may start. */
    bool (*has_room)(void *context);
    /* How many of these calls, from the first, fit in one message, and that message's size. */
    size_t (*fit)(void *context, const int64_t *ids, size_t count, struct message_size limits,
                  struct message_size *size);
    /* Gives END_NONE if the request is on its way, or else why the call can never go. */
    enum end_reason (*send)(void *context, struct outgoing *outgoing);
    /* Once for each call that was submitted, even if its caller has hung up. */
    void (*answer)(void *context, void *caller, const struct answer *answer);
    /* A call has begun to wait, or with -1 has stopped. `count` may be NULL. */
    void (*count)(void *context, const struct place *place, int64_t change);
};

struct core_setup {
    const struct core_driver *driver;
    void *context;
    const struct config *config;  /* must last until the next core_configure */
    int64_t max_project_attempts; /* in flight at once; 0 for any number */
    uint64_t seed;
};

struct core *core_new(const struct core_setup *setup);
/* Forgets every call, and records nothing. */
void core_free(struct core *core);
void core_configure(struct core *core, const struct config *config);
struct instant core_now(const struct core *core);
/* For setting controls, surveying lanes and restoring past attempts. */
struct engine *core_engine(const struct core *core);
/* New calls get ids after `last_id`. */
void core_skip_ids(struct core *core, int64_t last_id);

/* Ends the waits that are over, and sends what may go. */
void core_advance(struct core *core);
/* NEVER if only an event, or room for attempts, can bring more to do. */
int64_t core_wake_us(const struct core *core);
/* Ends up to that many expired calls, and gives whether more may be due. Run it every second. */
bool core_expire(struct core *core, int32_t max_calls);
/* Sends no more, and answers each caller as soon as possible. */
void core_stop(struct core *core);
/* Whether an attempt is under way or a caller unanswered. */
bool core_is_busy(const struct core *core);

/* How long the caller of a queued call waits for Google's own reply. */
enum caller_wait {
    WAIT_NOT,      /* the caller wants a receipt */
    WAIT_IF_FIRST, /* for gateway.reply_wait, if the first attempt goes at once */
    WAIT_AS_ASKED, /* for `wait_ms`, through any number of attempts */
};

struct submission {
    const struct call_facts *facts; /* `repeatable` is without a requestId of ours */
    struct call_details details;
    const struct kept_request *request; /* only handed on; must last until the answer */
    void *caller;                       /* not NULL */
    enum caller_wait wait;
    int64_t wait_ms;
    bool stored_with_next; /* both queued calls are stored, or neither */
};

/* The call that is returned may be used until its caller is answered. */
struct call *core_submit(struct core *core, const struct submission *submission);
/* Counts a queued call that a mute takes, and gives its id. Nobody is answered. */
int64_t core_mute(struct core *core, const struct call_facts *facts,
                  const struct call_details *details);
int64_t core_call_id(const struct call *call);
/* For senders that share a lane, their address, or empty. */
const char *core_sender(const struct outgoing *outgoing);
bool core_is_storing(const struct core *core, int64_t id);

enum prospect {
    PROSPECT_WAITS,
    PROSPECT_DOOMED, /* it ends undelivered, unless an attempt that is under way succeeds */
    PROSPECT_ENDED,
};

/* What is becoming of a queued call, which the record shows only a commit later. */
enum prospect core_prospect(struct core *core, const struct stored_call *stored);
void core_hang_up(struct core *core, struct call *call);
/* An awaited change was committed, or could not be. A CHANGE_SEND may yet be, after a failure. */
void core_recorded(struct core *core, const struct change *change, bool stored);
/* A commit has succeeded, so calls can be merged again. */
void core_recording_works(struct core *core);

/* The disk has stalled: visits the calls that are being stored, and sees that they never go. */
void core_withdraw_storing(struct core *core,
                           void (*visit)(void *context, void *caller, int64_t call_id),
                           void *context);

struct attempt_report {
    struct reply reply;
    struct flight flight;
    const char *fault;          /* a fixed phrase, or NULL */
    const char *last_error;     /* to keep beside the request, or NULL */
    struct phrase message_name; /* empty if the reply names none */
    bool looks_revoked;
};

void core_attempt_ended(struct core *core, struct outgoing *outgoing,
                        const struct attempt_report *report);

/*
 * Gives back a call that was waiting when the last gateway ended. Give calls in the order of their
 * ids. `was_withdrawn` says that the call's caller was turned away during a stall. The clock has
 * jumped ahead by `jump_ms` since then, which ages no call.
 */
void core_restore(struct core *core, const struct queued_call *waiting, bool was_withdrawn,
                  int64_t jump_ms);
/* Ends a relayed call that a crash left waiting. */
void core_abandon(struct core *core, const struct stored_call *relayed);
/* After the last core_restore: ends the calls that a crash left in the middle of ending. */
void core_settle(struct core *core);
