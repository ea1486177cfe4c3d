/* The way from the database into the core: carrying on after a stop or a crash. */
#pragma once

#include "journal/journal.h"

/*
 * Gives a new core the controls, the quotas' past use and the calls that wait, and records the end
 * of those that a crash cut short. `config` is the core's. The caller holds the lock.
 */
bool recovery_load(struct store *store, struct core *core, struct journal *journal,
                   const struct config *config, struct error *error);

/* Reads the controls in force since then, or since the oldest waiting call. Needs a transaction. */
void recovery_read_controls(struct store *store, int64_t since_ms, struct controls *controls);
void recovery_set_controls(struct core *core, const struct controls *controls);
