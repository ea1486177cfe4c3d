/* One step in a call's life, as the core hands it over to be recorded. */
#pragma once

#include "call/outcome.h"
#include "call/progress.h"

enum change_kind {
    CHANGE_ACCEPT,
    CHANGE_SEND,
    CHANGE_REPLY,
    CHANGE_PROGRESS,
    CHANGE_MERGE, /* it joins a merged message, or leaves one */
    CHANGE_PROMOTE,
    CHANGE_REVIVE,  /* it was dead, and waits again */
    CHANGE_WEBHOOK, /* it goes under another token from now on */
    CHANGE_END,
    CHANGE_KIND_COUNT,
};

enum durability {
    DURABLE_LATER,  /* it goes with a later change */
    DURABLE_PROMPT, /* it should survive a crash of the process */
    DURABLE_SYNCED, /* and a power cut */
};

struct change {
    enum change_kind kind;
    enum durability durability;
    bool continues; /* it must be committed together with the next */
    bool awaited;   /* the core waits for core_recorded */
    int64_t call_id, at_ms;
    struct call_facts facts; /* but for CHANGE_ACCEPT, only `place` and `queued` are set */
    union {
        struct {
            struct call_details details;
            const struct kept_request *request; /* as it was submitted */
        } accept;
        struct stored_attempt attempt;
        struct {
            struct progress counts;
            const char *last_error; /* NULL keeps the one before */
        } progress;
        int64_t merged_into;         /* 0 for none */
        struct kept_webhook webhook; /* for CHANGE_REVIVE, a name to go through, or none */
        struct call_end end;
    };
};
