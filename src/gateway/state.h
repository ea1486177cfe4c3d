/* The gateway's insides, shared by its files. Only the loop's thread touches them. */
#pragma once

#include "base/clock.h"
#include "gateway/admission.h"
#include "gateway/gateway.h"
#include "gateway/http/server.h"
#include "gateway/late_spaces.h"
#include "gateway/metrics.h"
#include "gateway/mutes.h"
#include "gateway/notices.h"
#include "gateway/notify/lookout.h"
#include "gateway/record_clock.h"
#include "gateway/revocations.h"
#include "gateway/upstream/sender.h"
#include "gateway/webhooks/webhooks.h"
#include "journal/journal.h"

enum phase {
    PHASE_SERVING,
    PHASE_FINISHING, /* attempts in flight, and calls being synced */
    PHASE_CLOSING,   /* the last commit, and answers that are still leaving */
};

struct gateway {
    struct event_base *base;
    struct config *config;
    struct config *first_config; /* whose listen addresses are in use */
    struct store *writer;        /* the journal's */
    struct store *reader;
    struct keyring *keyring;     /* opens, on the loop */
    struct seal_key sealing_key; /* the journal's */
    struct lacking_keys lacking_keys;
    struct server *server;
    struct sender *sender;
    struct core *core;
    struct journal *journal;
    struct storage *storage;
    struct metrics *metrics;
    struct late_spaces *late_spaces;
    struct lookout *lookout;
    struct destinations *destinations;
    struct webhooks *webhooks;
    struct alerts *alerts;
    struct mutes mutes;
    struct revocations revocations;
    struct admission admission;
    struct notices notices;
    struct record_clock clock;
    struct event *wake, *commit, *tick, *poll;

    gateway_reloader *reloader; /* or NULL */
    void *reloader_context;
    int64_t reloads_answered;

    int64_t controls_edition;
    int64_t sampled_ms, clock_ahead_ms;
    bool more_to_expire, has_order_step;

    int64_t flying, flying_bytes, max_flying;
    const struct transfer_end *ending; /* while the core is being told of it */

    enum phase phase;
    int64_t phase_ends_us;
};

struct instant gateway_now(struct gateway *gateway);
/* Sends what may go, commits what is due, and sets the timer. Call it after any change. */
void gateway_advance(struct gateway *gateway);
/* Whether the settings name other listen addresses than those in use. */
bool gateway_needs_restart(const struct gateway *gateway);
