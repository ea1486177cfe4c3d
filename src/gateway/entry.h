/* One thing that the loop asks the journal to record. */
#pragma once

#include "config/config.h"
#include "store/orders.h"

enum entry_kind {
    ENTRY_ACCEPT,
    ENTRY_SEND,
    ENTRY_REPLY,
    ENTRY_END,
    ENTRY_SURVEY,
    ENTRY_SAMPLE,
    ENTRY_CONTROL_TAKEN,
    ENTRY_ORDER,
    ENTRY_SETTINGS,
    ENTRY_KIND_COUNT,
};

struct order_work {
    struct order order;
    struct call_ids withdrawn, revived;
};

struct entry {
    enum entry_kind kind;
    int64_t at_ms;
    int64_t id; /* of the call or control */
    /* If set, called on the loop after each commit that carried the entry, until it clears this. */
    void (*then)(void *context, struct entry *entry, bool stored);
    void *subject; /* for `then` */
    union {
        struct {
            struct call_facts facts;
            const struct request *request; /* of a queued call; it must last until `then` */
        } accept;
        struct {
            struct place place;
            struct stored_attempt attempt;
            bool in_outbox; /* its row there is to be updated */
            struct progress progress;
            char *last_error; /* or NULL */
        } attempt;
        struct {
            struct place place;
            struct move move;
            bool queued;
        } end;
        struct {
            struct place place;
            struct lane_status lane_status;
        } survey;
        struct {
            int64_t clock_ahead_ms, keep_ms, keep_dead_ms;
            bool last; /* of the run */
        } sample;
        bool control_lifted;
        struct order_work *order;
        struct config *settings;
    };
};

/* Frees the last_error, order or settings. */
void entry_release(struct entry *entry);
/* Whether to try it again after a failed commit. */
bool entry_outlives_failure(const struct entry *entry);
