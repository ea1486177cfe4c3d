/* Asking the running gateway to reload its settings, and its answer. Each run counts from 0. */
#pragma once

#include "store/db/store.h"

struct reloads {
    int64_t run_id;
    int64_t asked, answered;
    struct error refusal; /* in the latest answer; empty if the gateway took the settings */
    bool needs_restart;   /* to listen where the settings say */
};

/* All three functions act on the latest run. */
struct reloads reloads_read(struct store *store);
void reloads_ask(struct store *store);
/* Answers all requests up to number `asked`. `refusal` is NULL if the settings were taken. */
void reloads_answer(struct store *store, int64_t asked, const char *refusal, bool needs_restart);
