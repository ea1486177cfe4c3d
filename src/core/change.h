/* One step in a call's life, as the core hands it over to be recorded. */
#pragma once

#include "call/outcome.h"
#include "call/progress.h"

enum change_kind {
    CHANGE_ACCEPT,
    CHANGE_SEND,
    CHANGE_REPLY,
    CHANGE_PROGRESS,
    CHANGE_MERGE, /* the call joins a merged message, or leaves its message */
    CHANGE_PROMOTE,
    CHANGE_TOKEN, /* the call goes under another token of its named webhook */
    CHANGE_END,
    CHANGE_REVIVE,  /* a dead call waits again */
    CHANGE_DISCARD, /* a call is dropped, if it is dead */
    CHANGE_KIND_COUNT,
};

enum durability {
    DURABLE_LATER,  /* the change is committed with a later change */
    DURABLE_PROMPT, /* the change should survive a crash of the process */
    DURABLE_SYNCED, /* and a power cut */
};

struct change {
    enum change_kind kind;
    enum durability durability;
    bool continues;         /* must be committed together with the next change */
    bool awaited;           /* the core waits for core_recorded */
    bool urgent, is_notice; /* of the call; a notice is the gateway's own call */
    int64_t call_id, at_ms;
    struct call_facts facts; /* whole for CHANGE_ACCEPT; else at most `place` and `queued` */
    union {
        struct {
            struct call_details details;
            const struct kept_request *request; /* the submitted request */
        } accept;
        struct stored_attempt attempt;
        struct {
            struct progress counts;
            const char *last_error; /* NULL keeps the last error as it is */
        } progress;
        struct {
            struct progress progress;
            struct new_credential credential;
        } revival;
        int64_t merged_into; /* 0 for none */
        int64_t token_hash;
        struct call_end end;
    };
};
