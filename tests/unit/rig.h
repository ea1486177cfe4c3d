/*
 * The core, the journal and a real database on a virtual clock, with a Google that honours
 * requestIds. Commits take time and can fail, and the gateway can be killed at any step.
 */
#pragma once

#include "base/clock.h"
#include "base/random.h"
#include "journal/journal.h"

/* What became of one call, as its caller and its space saw it. */
struct rig_call {
    int64_t id;
    struct call_facts facts;
    struct call_details details;
    struct call *call; /* until it is answered, or the gateway dies */
    bool guilty;       /* Google rejects any message that holds it */
    bool draws_500;
    int32_t answers;
    struct answer answer;
    int32_t attempts, shown;
    int64_t shown_ms, shown_as; /* which of Google's messages holds it, counted from 1 */
    int64_t first_shown_as;
    int64_t accepted_ms, answered_ms, ended_ms;
    bool says_when;             /* in its last attempt */
    enum end_reason end_reason; /* the last that the core gave it */

    /* What may excuse it from a promise: */
    bool was_retried, was_promoted, was_withdrawn, has_hung_up;
    bool was_ordered_dropped; /* an order selected it */
    int32_t ends;             /* a crash can lose the first, and an operator can retry the call */
    bool met_crash;
    bool went_unrecorded, crashed_unrecorded;
    int32_t faults;       /* attempts that drew a 429, a 503 or no reply */
    int32_t lost_replies; /* or a 500 */
};

struct rig_flight {
    struct outgoing *outgoing;
    int64_t left_us, reply_us;
    struct reply reply;
};

struct rig {
    uint64_t seed;
    int64_t now_us, began_us;
    struct random random;
    struct config *config;
    struct store *store;
    struct core *core;
    struct journal *journal;

    int64_t fault_percent;      /* of attempts: a 429, a 503, or a reply that is lost */
    bool loses_replies;         /* every reply */
    int32_t failing_status;     /* unless 0, Google does nothing and answers with this */
    int64_t failing_until_us;   /* commits fail until then */
    int32_t max_members;        /* Google rejects a larger message; 0 for no limit */
    int64_t messages, attempts; /* that Google has created, and received */
    ARRAY(struct rig_call *) calls;

    struct map by_id, request_ids;
    struct controls controls;
    ARRAY(struct rig_flight) flights;
    int64_t commit_us, tick_us; /* NEVER while no commit is under way */
    bool committed;
    bool is_stalled, has_trouble; /* the second lasts until all is committed again */
};

struct rig *rig_new(uint64_t seed);
void rig_free(struct rig *rig);
void rig_set(struct rig *rig, const char *name, const char *value);
int64_t rig_now_ms(const struct rig *rig);

/* A webhook's new message. A `group` of 0 cannot be merged. Change the call before time passes. */
struct rig_call *rig_post(struct rig *rig, const char *space, uint32_t group);
struct call_details rig_details(const char *sender, uint32_t group, uint32_t thread);
struct rig_call *rig_submit(struct rig *rig, struct call_facts facts, struct call_details details);
struct call_facts rig_facts(const char *project, const char *space, bool queued);
void rig_control(struct rig *rig, enum control_action action, const char *target, int64_t for_ms);
void rig_apply(struct rig *rig, struct control control, int64_t for_ms);
struct selection rig_only(const struct rig_call *call);
/* Gives its id. */
int64_t rig_order(struct rig *rig, enum order_action action, struct selection selection);

/* As the gateway does when a commit has not ended for seconds. Does nothing if none is under way.
 */
void rig_stall(struct rig *rig, int64_t for_ms);
void rig_run(struct rig *rig, int64_t for_ms);
/* For a minute at most. */
void rig_run_until_shown(struct rig *rig, const struct rig_call *call);
/* What is not committed is lost. */
void rig_kill_and_restart(struct rig *rig, int64_t down_ms);

struct stored_call rig_stored(struct rig *rig, const struct rig_call *call);
struct order rig_stored_order(struct rig *rig, int64_t id);
