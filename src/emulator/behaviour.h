/* How the emulator behaves, and reading that from flags. Start one as {.limits = ...}. */
#pragma once

#include "base/mem.h"
#include "call/meter.h"

enum fault {
    FAULT_INTERNAL,
    FAULT_UNAVAILABLE,
    FAULT_RATE_LIMIT,
    FAULT_UNAUTHENTICATED,
    FAULT_FORBIDDEN,
    FAULT_NOT_FOUND,
    FAULT_RESET,
    FAULT_HANG,
    FAULT_LOST, /* the call is carried out, then the connection is reset */
    FAULT_COUNT,
    FAULT_NONE = FAULT_COUNT,
};

struct delay {
    int64_t min_ms, max_ms;
};

struct space_rate {
    char space[NAME_SIZE]; /* empty for every space */
    struct rate rate;
};

struct space_rates {
    ARRAY(struct space_rate) list;
};

/* Met by every call to the space, or with the token. */
struct aimed_fault {
    enum fault fault;
    char space[NAME_SIZE];
    char *token; /* NULL if the fault is aimed at the space */
};

struct behaviour {
    const struct limits *limits;
    enum meter_kind meter_kind;
    struct delay latency;             /* each way */
    struct delay work;                /* after a call is counted, before its answer sets out */
    struct space_rates hidden_limits; /* on a space's writes, besides its quota */
    struct space_rates rivals;        /* writes by another app, which always get through */
    ARRAY(struct aimed_fault) aimed_faults;
    int64_t lift_after_ms; /* those three end this long after the first call; 0 for never */
    double fault_shares[FAULT_COUNT]; /* of all calls; together at most 1 */
    uint64_t seed;
    int64_t max_text_bytes, max_cards; /* of a message; 0 for no limit */
    bool ignores_request_id;
};

/* "40ms" or "20ms-60ms" */
bool behaviour_set_latency(struct behaviour *behaviour, const char *text, struct error *error);
bool behaviour_set_work(struct behaviour *behaviour, const char *text, struct error *error);
/* "sliding", "fixed" or "bucket" */
bool behaviour_set_window(struct behaviour *behaviour, const char *text, struct error *error);
/* "3/s", "AAAA=3/s" or "spaces/AAAA=3/s" */
bool behaviour_add_hidden_limit(struct behaviour *behaviour, const char *text, struct error *error);
bool behaviour_add_rival(struct behaviour *behaviour, const char *text, struct error *error);
bool behaviour_set_lift_after(struct behaviour *behaviour, const char *text, struct error *error);
/* "503=5%", "lost=0.05", "403=spaces/AAAA" or "401=token:SECRET" */
bool behaviour_set_fault(struct behaviour *behaviour, const char *text, struct error *error);
bool behaviour_set_seed(struct behaviour *behaviour, const char *text, struct error *error);
bool behaviour_set_max_text(struct behaviour *behaviour, const char *text, struct error *error);
bool behaviour_set_max_cards(struct behaviour *behaviour, const char *text, struct error *error);
void behaviour_release(struct behaviour *behaviour);

/* The space's own rate, else the one for every space, else NULL. */
const struct rate *space_rates_find(const struct space_rates *rates, const char *space);
/* `credentials` is a webhook's token or an Authorization header. */
enum fault behaviour_aimed_fault(const struct behaviour *behaviour, const char *space,
                                 const char *credentials);
/* NULL for FAULT_NONE. */
const char *fault_name(enum fault fault);
