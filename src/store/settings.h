/* The settings in force, as the record keeps them. Both need a transaction. */
#pragma once

#include "config/config.h"
#include "store/db/store.h"

/* Applies those that were in force then to `config`. */
void settings_load(struct store *store, int64_t at_ms, struct config *config);
/* Records those that say so, unless they are the same as the set in force. */
void settings_save(struct store *store, int64_t at_ms, const struct config *config);
